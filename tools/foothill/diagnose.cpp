#include "diagnose.h"

#include <filesystem>
#include <fstream>
#include <set>

#include "core/text.h"
#include "diagnostics/check/findings.h"
#include "diagnostics/trace_file.h"
#include "program.h"

namespace foothill {
namespace {

namespace fs = std::filesystem;
using diagnostics::Json;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = fs::absolute(fs::temp_directory_path() / "foothill-XXXXXX");
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), name);
    path = name;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  fs::path path;
};

void extend_list(const char* variable, const std::string& more) {
  setenv(variable, fmt::format("{},{}", environment(variable), more).c_str(), 1);
}

void require_written(const std::ofstream& file, const std::string& path) {
  if (!file)
    throw std::system_error(errno, std::generic_category(),
                            fmt::format("the report {} cannot be written", path));
}

// One for each process that loaded the library.
struct Reports {
  explicit Reports(const fs::path& folder) {
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
      ++processes;
      const Json report = Json::parse(std::ifstream(path), nullptr, false);
      if (report.is_discarded()) {
        ++dropped;  // It was killed while it wrote one.
        continue;
      }
      for (const Json& finding : report.at("findings")) findings.push_back(finding);
      dropped += report.at("dropped").get<int64_t>();
    }
  }

  Json findings = Json::array();
  int64_t dropped = 0;
  int processes = 0;
};

}  // namespace

int run_checked(const std::vector<std::string>& command, const CheckOptions& options) {
  setenv("FOOTHILL_CHECK", "1", 1);
  extend_list("FOOTHILL_CHECK_ENABLE", options.enable);
  extend_list("FOOTHILL_CHECK_DISABLE", options.disable);
  if (!options.report.empty()) setenv("FOOTHILL_CHECK_REPORT", options.report.c_str(), 1);
  // What is wrong with the settings or the report should show before a long run, not after it.
  const std::string path = Settings::from_environment().diagnostics.report;
  std::ofstream file;
  if (!path.empty()) {
    file.open(path);
    require_written(file, path);
  }

  const TemporaryFolder folder;
  setenv("FOOTHILL_CHECK_REPORT", (folder.path / "%p.json").c_str(), 1);
  const int status = run_program(command);

  const Reports reports(folder.path);
  if (!path.empty()) {
    const Json all{{"findings", reports.findings},
                   {"dropped", reports.dropped},
                   {"command", command},
                   {"processes", reports.processes}};
    file << diagnostics::json_text(all, 2) << '\n' << std::flush;
    require_written(file, path);
  }
  if (!reports.findings.empty() || reports.dropped != 0) return diagnostics::kFindingStatus;
  fmt::print(stderr, "foothill check: {}.\n",
             reports.processes != 0
                 ? "no findings"
                 : "nothing was checked, since the program never loaded Foothill's libraries");
  return status;
}

int run_traced(const std::vector<std::string>& command, const std::string& timeline) {
  setenv(DiagnosticSettings::kTraceVariable, timeline.c_str(), 1);
  const std::string path = Settings::from_environment().diagnostics.trace;
  if (path.empty()) fail(ACL_ERROR_INVALID_PARAM, "--output is empty, but must name a file.");
  setenv(DiagnosticSettings::kTraceVariable, path.c_str(), 1);
  diagnostics::begin_trace_file(path, command);
  int status = 0;
  try {
    status = run_program(command);
  } catch (const CannotRun&) {
    fs::remove(path);
    throw;
  }
  fmt::print(stderr, "{}foothill trace: open {} in Perfetto, at https://ui.perfetto.dev.\n",
             diagnostics::finish_trace_file(path), timeline);
  return status;
}

}  // namespace foothill
