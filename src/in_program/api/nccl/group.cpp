#include "in_program/api/nccl/group.h"

#include "in_program/api/stream_work.h"
#include "in_program/collectives/links.h"
#include "records/stand_ins.h"

namespace wg::api::nccl {
namespace {

using collectives::Call;
using collectives::Request;

struct OpenGroup {
  u32 depth = 0;
  ncclResult_t status = ncclSuccess;
  std::vector<GroupedCall> calls;
  std::vector<Newcomer> newcomers;
};

// It is never destroyed, as a program may call NCCL from a static destructor.
OpenGroup& this_group() {
  thread_local auto* const group = new OpenGroup;
  return *group;
}

// Calls that run as one piece of work, in the stream of the first.
using Batch = std::vector<GroupedCall>;

// Those of one communicator go together, and so do those of one stream.
std::vector<Batch> batches_of(std::vector<GroupedCall> calls) {
  std::vector<Batch> batches;
  for (GroupedCall& call : calls) {
    const auto has = [&](auto member) {
      return [&, member](const Batch& batch) { return std::ranges::count(batch, call.*member, member) != 0; };
    };
    auto batch = std::ranges::find_if(batches, has(&GroupedCall::communicator));
    if (batch == batches.end()) batch = std::ranges::find_if(batches, has(&GroupedCall::queue));
    (batch == batches.end() ? batches.emplace_back() : *batch).push_back(std::move(call));
  }
  return batches;
}

// Their latencies overlap, and so do the two directions of a link.
hooks::Nanoseconds time_of(const Batch& batch) {
  double latency = 0, outward = 0, inward = 0;
  const std::vector<gpus::Card>& machine = simulator().machine().cards;
  for (const GroupedCall& each : batch) {
    const gpus::Card& own = each.communicator->device->card;
    std::vector<gpus::Card> cards;
    for (const collectives::Member& member : each.request.team->members)
      cards.push_back(member.slot < machine.size() ? machine[member.slot] : gpus::Card{own.gpu, low_word(member.slot)});
    const Call& call = each.request.caller->call;
    const collectives::Cost cost = cost_of(call, own, cards);
    latency = std::max(latency, cost.latency_ns);
    if (call.kind != Call::Kind::kReceive) outward += cost.transfer_ns;
    if (call.kind != Call::Kind::kSend) inward += cost.transfer_ns;
  }
  return static_cast<hooks::Nanoseconds>(std::min(latency + std::max(outward, inward), 1e15));
}

std::string_view name_of_batch(const Batch& batch) {
  const Call& first = batch.front().request.caller->call;
  bool is_one_kind = true, is_between_two = true;
  for (const GroupedCall& each : batch) {
    is_one_kind = is_one_kind && each.request.caller->call.kind == first.kind;
    is_between_two = is_between_two && each.request.caller->call.is_between_two();
  }
  return is_one_kind ? first.name() : is_between_two ? "ncclSendRecv" : "ncclGroup";
}

// A rank's sends to itself meet its receives in the same group, or never.
void check_calls_to_self(const Batch& batch) {
  std::map<const Team*, std::array<std::vector<u64>, 2>> sizes;
  for (const GroupedCall& each : batch) {
    const Call& call = each.request.caller->call;
    if (call.is_between_two() && call.peer == each.request.team->rank)
      sizes[each.request.team.get()][call.kind == Call::Kind::kSend ? 0 : 1].push_back(call.bytes());
  }
  for (const auto& [team, both] : sizes) {
    if (both[0] != both[1])
      fail(ncclInvalidUsage, "a rank's sends to itself do not match its receives in the same group");
  }
}

// By way of an event, which also draws the second stream into a capture.
void order(const GroupedCall& first, const GroupedCall& second) {
  if (first.queue == second.queue) return;
  const auto event = simulator().events.add<cudaEvent_t>(
      std::make_shared<Event>(Event{&first.queue->context(), cudaEventDisableTiming}));
  WG_BODY(cudaEventRecord)(event, first.stream);
  WG_BODY(cudaStreamWaitEvent)(second.stream, event, 0);
  simulator().events.remove(event);
}

void launch(const Batch& batch) {
  const GroupedCall& first = batch.front();
  const InContext in_context(first.queue->context());
  std::vector<Request> requests;
  std::vector<std::shared_ptr<driver::Sequence>> sequences;
  std::map<u64, const GroupedCall*> by_stream;
  for (const GroupedCall& each : batch) {
    requests.push_back(each.request);
    if (std::ranges::count(sequences, each.communicator->sequence) == 0)
      sequences.push_back(each.communicator->sequence);
    by_stream.emplace(each.queue->id(), &each);
  }
  const auto stand_in = std::make_shared<const hooks::StandIn>(
      hooks::StandIn{.name = name_of_batch(batch), .time = time_of(batch), .make_exchange = [requests] {
                       return make_exchange(proxy(), requests);
                     }});
  records::note_stand_in(stand_in->name);

  for (const auto& [id, other] : by_stream) order(*other, first);
  for (const GroupedCall& each : batch) {
    if (each.launched != nullptr) WG_BODY(cudaEventRecord)(each.launched, first.stream);
  }
  issue(driver::StandInCall{stand_in, &first.queue->context(), sequences}, *first.queue);
  for (const auto& [id, other] : by_stream) order(first, *other);
}

// One that does not block is left to form while the program goes on.
void finish_forming(const std::vector<Newcomer>& newcomers) {
  std::vector<std::shared_ptr<Communicator>> all, blocking;
  for (const Newcomer& each : newcomers) {
    all.push_back(each.communicator);
    if (each.communicator->is_blocking) blocking.push_back(each.communicator);
  }
  wait_until_formed(blocking);
  for (const Newcomer& each : newcomers) {
    if (!each.communicator->is_blocking || each.communicator->team != nullptr) continue;
    communicators().remove(*each.handle);
    *each.handle = nullptr;
  }
  if (have_formed(all)) return;
  form_in_background();
  answer(ncclInProgress);
}

void run(OpenGroup group) {
  if (group.status != ncclSuccess) refuse(group.status);
  const std::vector<Batch> batches = batches_of(std::move(group.calls));
  for (const Batch& batch : batches) check_calls_to_self(batch);
  for (const Batch& batch : batches) launch(batch);
  if (!group.newcomers.empty()) finish_forming(group.newcomers);
}

void run_unless_open() {
  if (this_group().depth == 0) run(std::exchange(this_group(), {}));
}

void start_group() { ++this_group().depth; }

void close_group() {
  if (this_group().depth == 0) fail(ncclInvalidUsage, "no group has been started");
  --this_group().depth;
}

void end_group() {
  close_group();
  run_unless_open();
}

void estimate_group(ncclSimInfo_t* information) {
  close_group();
  if (this_group().depth != 0) return;
  hooks::Nanoseconds longest = 0;
  for (const Batch& batch : batches_of(std::exchange(this_group(), {}).calls))
    longest = std::max(longest, time_of(batch));
  result(information).estimatedTime = static_cast<float>(longest) / 1000;
}

}  // namespace

void add_to_group(GroupedCall call) {
  this_group().calls.push_back(std::move(call));
  run_unless_open();
}

void add_to_group(std::vector<Newcomer> newcomers) {
  std::ranges::move(newcomers, std::back_inserter(this_group().newcomers));
  run_unless_open();
}

void spoil_group(ncclResult_t status) {
  if (this_group().depth != 0 && this_group().status == ncclSuccess) this_group().status = status;
}

WG_LIBRARY(ncclGroupStart, start_group);
WG_LIBRARY(ncclGroupEnd, end_group);
WG_LIBRARY(ncclGroupSimulateEnd, estimate_group);

}  // namespace wg::api::nccl
