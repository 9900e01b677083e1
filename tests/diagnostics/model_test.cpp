// Random programs, judged by a model that keeps every byte and every pair of tasks.
#include <bitset>
#include <random>

#include "diagnostics/process.h"

namespace foothill::test {
namespace {

constexpr size_t kSteps = 400;
constexpr int64_t kBytes = 1024;
constexpr size_t kStreams = 3;

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    for (aclrtStream& stream : streams_) stream = make_stream();
    for (aclrtEvent& event : events_) ok(aclrtCreateEvent(&event));
  }

  void step() {
    const size_t stream = below(kStreams);
    const size_t event = below(events_.size());
    switch (below(16)) {
      case 0:
        ok(aclrtSynchronizeStream(streams_[stream]));
        host_ |= before_stream_[stream];
        break;
      case 1:
        ok(aclrtSynchronizeEvent(events_[event]));
        host_ |= before_event_[event];
        break;
      case 2:
      case 3:
      case 4:
        ok(aclrtRecordEvent(events_[event], streams_[stream]));
        before_event_[event] = before_stream_[stream];
        break;
      case 5:
      case 6:
      case 7:
        ok(aclrtStreamWaitEvent(streams_[stream], events_[event]));
        before_stream_[stream] |= before_event_[event];
        break;
      case 8:
        return blocking_fill();
      case 9:
        return copy(stream);
      default:
        return negate(stream);
    }
  }

  Json expected{{"race", 0}, {"uninitialised", 0}, {"overlap", 0}};

 private:
  using Bytes = std::bitset<kBytes>;
  using Tasks = std::bitset<kSteps>;

  struct View {
    aclTensor* handle;
    Bytes bytes;
    std::vector<int64_t> places;
  };

  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  void count(const char* kind, bool happens) {
    expected[kind] = expected[kind].get<int>() + (happens ? 1 : 0);
  }

  static Bytes range(int64_t first, int64_t size) { return ~Bytes() >> (kBytes - size) << first; }

  // Its own elements are distinct.
  View view(int64_t rows, int64_t columns) {
    const int64_t inner = 1 + below(3);
    const bool transposed = below(2) == 0;
    const int64_t outer = (inner * (transposed ? rows : columns)) + below(20);
    const std::vector<int64_t> strides{transposed ? inner : outer, transposed ? outer : inner};
    const int64_t offset = below((kBytes / 2) - (3 * (outer + inner)));
    View made{tensor(memory_, {rows, columns}, strides, offset, ACL_FLOAT16)};
    for (int64_t i = 0; i < rows * columns; ++i) {
      made.places.push_back(2 * (offset + (i / columns * strides[0]) + (i % columns * strides[1])));
      made.bytes |= range(made.places.back(), 2);
    }
    return made;
  }

  void count_races(const Tasks& ordered, const Bytes& written, const Bytes& read) {
    Bytes others_write;
    Bytes others_read;
    for (size_t task = 0; task < tasks_.size(); ++task) {
      if (ordered[task] || host_[task]) continue;
      others_write |= tasks_[task].first;
      others_read |= tasks_[task].second;
    }
    count("race", (written & (others_write | others_read)).any());
    count("race", (read & others_write).any());
  }

  void queue(size_t stream, const Bytes& written, const Bytes& read) {
    count_races(before_stream_[stream], written, read);
    before_stream_[stream].set(tasks_.size());
    tasks_.emplace_back(written, read);
  }

  void negate(size_t stream) {
    const int64_t rows = 1 + below(4);
    const int64_t columns = 1 + below(4);
    const View out = view(rows, columns);
    const View self = view(rows, columns);
    RUN(aclnnNeg, streams_[stream], self.handle, out.handle);
    queue(stream, out.bytes, self.bytes);
    count("overlap", (out.bytes & self.bytes).any() && out.places != self.places);
    count("uninitialised", (self.bytes & ~written_).any());
    written_ |= out.bytes;
  }

  void copy(size_t stream) {
    const int64_t size = 1 + below(100);
    const int64_t to = below(kBytes - size);
    const int64_t from = below(kBytes - size);
    ok(aclrtMemcpyAsync(memory_ + to, size, memory_ + from, size, kAcross, streams_[stream]));
    queue(stream, range(to, size), range(from, size));
    written_ = (written_ & ~range(to, size)) | ((written_ & range(from, size)) >> from << to);
  }

  void blocking_fill() {
    const int64_t size = 1 + below(40);
    const int64_t first = below(kBytes - size);
    ok(aclrtMemset(memory_ + first, size, 0, size));
    count_races({}, range(first, size), {});
    written_ |= range(first, size);
  }

  std::mt19937 random_;
  std::byte* const memory_ = reinterpret_cast<std::byte*>(on_device(kBytes / 4));
  std::array<aclrtStream, kStreams> streams_{};
  std::array<aclrtEvent, 3> events_{};
  std::vector<std::pair<Bytes, Bytes>> tasks_;  // What each writes and reads.
  std::array<Tasks, kStreams> before_stream_;
  std::array<Tasks, 3> before_event_;
  Tasks host_;
  Bytes written_;
};

PROGRAM(random_calls) {
  RandomProgram calls(std::stoi(argument));
  for (size_t step = 0; step < kSteps; ++step) calls.step();
  std::puts(calls.expected.dump().c_str());
}

TEST_F(Launcher, CountsTheFaultsOfRandomProgramsAsTheModelDoes) {
  for (int seed = 0; seed < 12; ++seed) {
    const Outcome outcome = check(program("random_calls", std::to_string(seed)));
    std::map<std::string, int> found{{"overlap", 0}};
    for (const Json& finding : findings())
      found[finding.at("kind")] += finding.at("count").get<int>();
    EXPECT_EQ(Json(found), Json::parse(outcome.out)) << "seed " << seed;
    EXPECT_GT(found["race"], 10);
    EXPECT_GT(found["uninitialised"], 10);
  }
}

}  // namespace
}  // namespace foothill::test
