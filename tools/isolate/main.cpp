// Keeps a bundled copy of a shared library apart from other copies in the process, such as those
// of PyTorch. It edits two entries of the file's dynamic section, for which patchelf has no option.
//
// - The soname becomes DT_SYMBOLIC. Without a soname, the loader never gives this copy to someone
//   who asks for the library by name. With DT_SYMBOLIC, the copy's calls to its own functions stay
//   inside it. RTLD_DEEPBIND would do that too, but a client that is built with a sanitizer dies
//   on it.
// - The list of finalisers is emptied, since a stream may still be at work when the process exits.
#include <elf.h>

#include <cstdio>
#include <fstream>

namespace {

template <class Record>
Record read_at(std::fstream& file, uint64_t offset) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

// Returns whether there was a soname to replace.
bool isolate(std::fstream& file) {
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return false;
  bool has_soname = false;
  for (uint64_t number = 0; number < header.e_phnum; ++number) {
    const auto segment = read_at<Elf64_Phdr>(file, header.e_phoff + (number * header.e_phentsize));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t at = 0; at < segment.p_filesz && file; at += sizeof(Elf64_Dyn)) {
      const int64_t tag = read_at<Elf64_Dyn>(file, segment.p_offset + at).d_tag;
      if (tag != DT_SONAME && tag != DT_FINI_ARRAYSZ) continue;
      has_soname |= tag == DT_SONAME;
      const Elf64_Dyn replacement{tag == DT_SONAME ? DT_SYMBOLIC : tag, {0}};
      file.seekp(static_cast<std::streamoff>(segment.p_offset + at));
      file.write(reinterpret_cast<const char*>(&replacement), sizeof replacement);
    }
  }
  return has_soname;
}

}  // namespace

int main(int count, char** arguments) {
  std::fstream file(count == 2 ? arguments[1] : "",
                    std::ios::in | std::ios::out | std::ios::binary);
  if (isolate(file) && file.flush()) return 0;
  std::fputs("usage: foothill_isolate LIBRARY, a writable 64-bit ELF file with a soname\n", stderr);
  return 1;
}
