// One session with an editor. Each handler is named after its request, and throws Refusal or a JSON exception.
#pragma once

#include "command/debugger/console/console.h"
#include "command/debugger/dap/adapter.h"
#include "command/debugger/dap/channel.h"

namespace wg::debugger {

class Server {
 public:
  explicit Server(std::function<Setup(const LaunchRequest&)> prepare);
  void serve();

 private:
  // A pipe that stands for one of the program's streams.
  struct Stream {
    std::string_view category;
    Descriptor ours{-1}, theirs{-1};
    std::string partial;  // The start of a character.
  };
  struct Place {
    wire::Thread thread;
    std::optional<Frame> frame;
  };
  // Something that the editor may open: a scope, or a structure or array.
  struct Container {
    Place place;
    std::function<std::vector<Named>(const Context&)> list;
    std::optional<Named> whole;
  };

  // In server.cpp.
  void handle(const Json& request);
  Json launch(const Json& arguments);
  void start_if_ready();
  void attend();
  void forward(Stream& stream);
  void move(const Json& request, const std::function<void()>& motion);
  void step(const Json& request, Stride stride, Direction direction);
  void announce();
  Debugger& debugger();

  // In point_requests.cpp.
  Json set_breakpoints(const Json& arguments);
  Json set_function_breakpoints(const Json& arguments);
  Json data_breakpoint_info(const Json& arguments);
  Json set_data_breakpoints(const Json& arguments);
  Json replace_points(const std::string& group, const Json& wanted, const std::function<Point&(const Json&)>& add);
  Json describe(const Point& point) const;
  void announce_points();

  // In view_requests.cpp.
  int id_of(const wire::Thread& thread) const;
  wire::Thread thread_with(int id);
  Json threads(const Json& arguments);
  Json stack_trace(const Json& arguments);
  Json scopes(const Json& arguments);
  Json variables(const Json& arguments);
  void evaluate(const Json& request);
  Json value_of(const Json& arguments);
  void execute(const Json& request);
  Json completions(const Json& arguments);
  Place place_in(const Json& arguments);
  Json describe(const Named& named, const Place& place, const std::string& path);
  int add_container(Container container);

  std::function<Setup(const LaunchRequest&)> prepare_;
  Channel channel_;
  std::array<Stream, 2> streams_;
  std::optional<Debugger> debugger_;
  std::optional<Console> console_;
  std::string* captured_ = nullptr;  // Takes the console's words while it evaluates.
  int first_line_ = 1;
  bool is_configured_ = false, has_started_ = false, is_over_ = false;

  std::map<std::string, std::vector<u32>> groups_;  // Points that one request replaces.
  std::set<u32> unverified_;
  std::vector<Point> watchable_;

  // Valid until the next move. An id is an index, from 1.
  std::vector<Place> places_;
  std::vector<Container> containers_;
};

}  // namespace wg::debugger
