#include "in_program/collectives/exchange.h"

#include <cstring>

#include "in_program/collectives/reduction.h"

namespace wg::collectives {
namespace {

using hooks::Nanoseconds;
using hooks::StandInMemory;
using Kind = Call::Kind;

bool has_share_for_each_rank(Kind kind) {
  return kind == Kind::kReduceScatter || kind == Kind::kScatter || kind == Kind::kAllToAll;
}
bool only_root_gives(Kind kind) { return kind == Kind::kBroadcast || kind == Kind::kScatter; }
bool only_root_takes(Kind kind) { return kind == Kind::kReduce || kind == Kind::kGather; }

// One request, with the numbers that it has taken.
class Part {
 public:
  Part(Proxy& proxy, Request request) : proxy_(proxy), request_(std::move(request)) {
    if (!call().is_between_two()) {
      for (u32 peer = 0; peer < team().size(); ++peer) link(Lane::kCollective, Lane::kCollective, peer);
    } else if (call().kind == Kind::kSend) {
      link(Lane::kData, ready_lane(), call().peer);
    } else {
      link(ready_lane(), Lane::kData, call().peer);
    }
  }

  const Team& team() const { return *request_.team; }
  Need need() const { return {request_.team, request_.caller, incoming_}; }

  // Every rank of a collective hears from every other, so that all see a mismatch.
  void post(StandInMemory& memory, Nanoseconds ready) const {
    const std::shared_ptr<Payload> input = gives() ? read_input(memory) : nullptr;
    for (const Key& key : outgoing_) {
      const bool is_wanted = !only_root_takes(call().kind) || key.route.to == call().peer;
      proxy_.send({Message::Topic::kCall, key, *request_.caller, ready, is_wanted ? input : nullptr},
                  team().members[key.route.to].process);
    }
    if (input != nullptr) input->close_file();
  }

  Nanoseconds complete(StandInMemory& memory) const {
    Nanoseconds last = 0;
    std::vector<std::shared_ptr<const Payload>> inputs;
    for (const Key& key : incoming_) {
      const std::optional<Message> message = proxy_.take(key);
      if (!message) return 0;  // Another thread has aborted the communicator.
      last = std::max(last, message->ready);
      if (message->payload != nullptr) inputs.push_back(message->payload);
    }
    if (!inputs.empty()) write_output(memory, inputs);
    return last;
  }

 private:
  const Call& call() const { return request_.caller->call; }

  std::optional<Lane> ready_lane() const {
    return call().bytes() > kBufferedBytes ? std::optional(Lane::kReady) : std::nullopt;
  }

  void link(std::optional<Lane> out, std::optional<Lane> in, u32 peer) {
    if (out) outgoing_.push_back(proxy_.promise({team().id, team().rank, peer, *out}));
    if (in) incoming_.push_back(proxy_.expect({team().id, peer, team().rank, *in}));
  }

  bool gives() const {
    if (call().kind == Kind::kReceive || call().count == 0) return false;
    return !only_root_gives(call().kind) || team().rank == call().peer;
  }

  // NCCL has no barrier. Programs, PyTorch among them, reduce one element in place and never fill or read it.
  bool may_be_barrier() const {
    return call().kind == Kind::kAllReduce && call().count == 1 && request_.input == request_.output;
  }

  // Any alignment will do for what is only moved.
  u8* reach(StandInMemory& memory, std::string_view operand, bool written, u64 address, u64 bytes) const {
    const ElementFacts& element = facts_of(call().element);
    return memory.reach({.operand = operand,
                         .written = written,
                         .address = address,
                         .bytes = bytes,
                         .alignment = call().reduces() ? element.bytes() : 1,
                         .type = element.short_name,
                         .is_only_moved = !call().reduces() || may_be_barrier()});
  }

  std::shared_ptr<Payload> read_input(StandInMemory& memory) const {
    const u64 bytes = call().bytes() * (has_share_for_each_rank(call().kind) ? team().size() : 1);
    const Bytes input(reach(memory, "sendbuff", false, request_.input, bytes), bytes);
    std::vector<u8> factor = request_.factor.empty() ? share_of_average(call(), team().size()) : request_.factor;
    if (request_.factor_address != 0) {
      const u32 width = facts_of(call().element).bytes();
      const u8* first = reach(memory, "scalar", false, request_.factor_address, width);
      factor.assign(first, first + width);
    }
    if (factor.empty()) return std::make_shared<Payload>(input);
    std::vector<u8> scaled(input.begin(), input.end());
    scale(call().element, scaled, factor.data());
    return std::make_shared<Payload>(scaled);
  }

  // What a rank has in place already is not written, so other streams may go on reading it.
  void write_output(StandInMemory& memory, const std::vector<std::shared_ptr<const Payload>>& inputs) const {
    const u64 bytes = call().bytes(), share = has_share_for_each_rank(call().kind) ? team().rank * bytes : 0;
    std::vector<const u8*> pieces;
    pieces.reserve(inputs.size());
    for (const std::shared_ptr<const Payload>& input : inputs) pieces.push_back(input->bytes().data() + share);
    if (call().reduces()) return reduce(call(), pieces, reach(memory, "recvbuff", true, request_.output, bytes));

    for (size_t index = 0; index < pieces.size(); ++index) {
      const u64 address = request_.output + index * bytes;
      const bool is_own = gives() && (only_root_gives(call().kind) || index == team().rank);
      if (is_own && address == request_.input + share) continue;
      std::memcpy(reach(memory, "recvbuff", true, address, bytes), pieces[index], bytes);
    }
  }

  Proxy& proxy_;
  Request request_;
  std::vector<Key> outgoing_, incoming_;
};

class GroupExchange final : public hooks::Exchange {
 public:
  GroupExchange(Proxy& proxy, const std::vector<Request>& requests) : proxy_(proxy) {
    for (const Request& request : requests) wait_->needs.push_back(parts_.emplace_back(proxy, request).need());
  }

  void post(StandInMemory& memory, Nanoseconds ready) override {
    for (const Part& part : parts_) {
      if (!part.team().is_aborted) part.post(memory, ready);
    }
    proxy_.start(wait_);
  }

  bool has_arrived() const override { return wait_->is_over; }

  Nanoseconds complete(StandInMemory& memory) override {
    Nanoseconds last = 0;
    for (const Part& part : parts_) {
      if (!part.team().is_aborted) last = std::max(last, part.complete(memory));
    }
    return last;
  }

 private:
  Proxy& proxy_;
  std::vector<Part> parts_;
  std::shared_ptr<Wait> wait_ = std::make_shared<Wait>();
};

}  // namespace

std::unique_ptr<hooks::Exchange> make_exchange(Proxy& proxy, const std::vector<Request>& requests) {
  return std::make_unique<GroupExchange>(proxy, requests);
}

}  // namespace wg::collectives
