// The attributes that launches, graph nodes and streams have, and the values that each takes.
#pragma once

#include "in_program/api/newer_calls.h"

namespace wg::api {

// An attribute is known by its number, as a program's headers may be newer than ours. All of these throw Error, and
// Stop for an attribute that a release which we do not know may have.
using AttributeValue = cudaLaunchAttributeValue;

inline u32 id_of(const cudaLaunchAttribute& attribute) { return load<u32>(&attribute.id); }

// The caller records the events that attributes name.
void set_launch_attribute(driver::KernelLaunch& launch, const cudaLaunchAttribute& attribute);
// For a captured launch, before it gets its own.
void inherit_attributes(driver::KernelLaunch& launch, const driver::Stream& stream);

void set_node_attribute(driver::KernelLaunch& launch, u32 id, const AttributeValue& value);
AttributeValue node_attribute(const driver::KernelLaunch& launch, u32 id);
void copy_attributes(driver::KernelLaunch& to, const driver::KernelLaunch& from);

void set_stream_attribute(driver::Stream& stream, u32 id, const AttributeValue& value);
AttributeValue stream_attribute(const driver::Stream& stream, u32 id);

constexpr int kLowestPriority = 0, kHighestPriority = -5;

// The last value of cudaSharedMemoryMode that the driver has.
u32 last_shared_memory_mode();

}  // namespace wg::api
