// How a row of the table says what its instruction means. Each of these declares all of a Meaning, "none" included.
// The row's decode function then adds what the modifiers choose.
#pragma once

#include "machine/hooks/meaning.h"

namespace wg::sm {

using hooks::Control;
using hooks::Dataflow;
using hooks::MemoryUse;
using hooks::Number;
using hooks::Pipe;
using hooks::Proxy;
using hooks::Sync;
using Computation = hooks::Arithmetic::Kind;

namespace means {

// It reaches no memory and orders nothing.
constexpr hooks::Meaning registers(Pipe pipe, Dataflow dataflow = Dataflow::kComputes, Number result = Number::kNone) {
  return {.pipe = pipe,
          .dataflow = dataflow,
          .arithmetic = {.out = result},
          .memory = {.kind = MemoryUse::Kind::kNone},
          .sync = {.kind = Sync::Kind::kNone}};
}

constexpr hooks::Meaning nothing() { return registers(Pipe::kNone); }

constexpr hooks::Meaning arithmetic(Pipe pipe, Number number, Computation kind = Computation::kOther, u8 elements = 1) {
  hooks::Meaning meaning = registers(pipe);
  meaning.arithmetic = {.kind = kind, .in = number, .out = number, .elements = elements};
  return meaning;
}

// Its result is a predicate.
constexpr hooks::Meaning comparison(Pipe pipe, Number number) {
  hooks::Meaning meaning = registers(pipe, Dataflow::kCompares);
  meaning.arithmetic = {.kind = is_float(number) ? Computation::kCompare : Computation::kOther, .in = number};
  return meaning;
}

constexpr hooks::Meaning on_matrices(Pipe pipe) {
  hooks::Meaning meaning = registers(pipe, Dataflow::kMatrix);
  meaning.needs_whole_warp = true;
  return meaning;
}

constexpr hooks::Meaning warpgroup_product() {
  hooks::Meaning meaning = registers(Pipe::kTensor, Dataflow::kMatrix);
  meaning.memory = {.kind = MemoryUse::Kind::kWarpgroupOperands, .proxy = Proxy::kAsync};
  return meaning;
}

constexpr hooks::Meaning control(Control kind) {
  hooks::Meaning meaning = nothing();
  meaning.control = kind;
  return meaning;
}

constexpr hooks::Meaning sync(Sync::Kind kind) {
  hooks::Meaning meaning = nothing();
  meaning.sync.kind = kind;
  return meaning;
}

// It is weak, unless a modifier says otherwise.
constexpr hooks::Meaning access(Pipe pipe, MemoryUse::Kind kind, Proxy proxy = Proxy::kGeneric) {
  hooks::Meaning meaning = registers(pipe);
  meaning.memory = {.kind = kind, .proxy = proxy};
  meaning.needs_whole_warp = kind == MemoryUse::Kind::kMatrices;
  return meaning;
}

// Its scope is the device, unless a modifier says otherwise.
constexpr hooks::Meaning strong_access(Pipe pipe, MemoryUse::Kind kind, Proxy proxy = Proxy::kGeneric) {
  hooks::Meaning meaning = access(pipe, kind, proxy);
  meaning.memory.strength = hooks::Strength::kStrong;
  meaning.memory.scope = hooks::Scope::kDevice;
  return meaning;
}

constexpr hooks::Meaning tensor_work() { return access(Pipe::kNone, MemoryUse::Kind::kTensorWork, Proxy::kAsync); }

constexpr hooks::Meaning on_mbarrier(Sync::Kind kind) {
  hooks::Meaning meaning = access(Pipe::kSharedQueue, MemoryUse::Kind::kMbarrier);
  meaning.sync.kind = kind;
  return meaning;
}

}  // namespace means
}  // namespace wg::sm
