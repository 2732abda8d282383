// The program that is being debugged: the process that runs it, and a line to each of its processes that uses CUDA.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>

#include "support/files.h"
#include "wire/connection.h"
#include "wire/messages.h"

namespace wg::debugger {

// What the user may do meanwhile, such as press Ctrl-C.
struct Attention {
  int descriptor = -1;
  std::function<void()> attend;  // When it is readable. It may interrupt, and give up waiting.
};

class Inferior {
 public:
  struct Process {
    wire::Connection connection;
    i32 id = 0;
    Path spool;
  };
  struct Ended {
    int status = 0;
  };
  struct StillRunning {};
  using Outcome = std::variant<wire::Halt, Ended, StillRunning>;

  // Runs the program to its end, given the name of the debugger's socket, and returns its status. It is called in a
  // process of its own, which ends if this one does.
  using Runner = std::function<int(const std::string& socket)>;
  // Called with that launch's process as the current one.
  using Planner = std::function<wire::Plan(const wire::Launch& launch)>;

  // Throws Stop.
  Inferior(const Runner& runner, Planner planner, const std::vector<Attention>& attentions);
  Inferior(const Inferior&) = delete;
  Inferior& operator=(const Inferior&) = delete;
  // Kills the runner.
  ~Inferior();

  // After a halt, its process is the current one.
  Outcome wait();
  const Process& current() const;
  void resume(const wire::Resume& order);

  // Every process halts at its next instruction, and so does any that starts before `calm`.
  void interrupt();
  void calm() { is_interrupted_ = false; }
  bool is_interrupted() const { return is_interrupted_; }
  void give_up_waiting() { gives_up_ = true; }
  void withdraw_plans() { nudge_all({false}); }

  // Of the current process. Throws Refusal.
  template <class Question>
  typename Question::Content ask(const Question& question) {
    try {
      line().send(wire::Request(question));
      await_answer();
      auto answer = line().template receive<wire::Answer<typename Question::Content>>();
      if (!answer.refusal.empty()) throw wire::Refusal(answer.refusal);
      return std::move(answer.content);
    } catch (const wire::Closed&) {
      throw wire::Refusal("the process has ended");
    }
  }

 private:
  wire::Connection& line();
  void await_answer();
  // Returns which of the descriptors are readable, having seen to the attentions.
  std::vector<bool> poll_with_attentions(const std::vector<int>& descriptors) const;
  std::optional<wire::Halt> hear(Process& process);
  void nudge_all(const wire::Nudge& nudge);

  Planner planner_;
  const std::vector<Attention>& attentions_;
  wire::Listener listener_;
  pid_t runner_ = 0;
  Descriptor runner_pipe_;  // It ends when the runner does.
  std::list<Process> processes_;
  Process* current_ = nullptr;
  bool is_interrupted_ = false, gives_up_ = false;
};

}  // namespace wg::debugger
