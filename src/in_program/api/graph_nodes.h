// From the parameters of each type of node, in either API, to the work that the node holds.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

struct NodeContent {
  driver::Work work;
  std::any parameters;  // See driver::Node.
};

std::vector<driver::Predecessor> predecessors(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data,
                                              size_t count);
inline bool is_ordinary(cudaGraphEdgeData data) { return std::bit_cast<u64>(data) == 0; }

// Throws Error if the node holds another type of work.
template <class Work>
Work& work_of(driver::Node& node) {
  Work* work = std::get_if<Work>(&node.work);
  if (work == nullptr) throw driver::Error(cudaErrorInvalidValue);
  return *work;
}

template <class Work>
Work& work_of(cudaGraphNode_t node) {
  return work_of<Work>(driver::Node::at(node));
}

// For what goes into an instance, with the graphs inside it. Throws Error.
void prepare_kernels(driver::Work& work);
void prepare_kernels(const driver::Graph& graph);

// Each of these checks what it is given, and throws Error.
NodeContent kernel_node(const cudaKernelNodeParams* given);
NodeContent driver_kernel_node(const CUDA_KERNEL_NODE_PARAMS* given);
NodeContent copy_node(const cudaMemcpy3DParms* given);
NodeContent driver_copy_node(const CUDA_MEMCPY3D* given);
NodeContent linear_copy_node(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
NodeContent copy_to_symbol_node(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind);
NodeContent copy_from_symbol_node(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind);
NodeContent fill_node(const cudaMemsetParams* given);
NodeContent host_node(const cudaHostNodeParams* given);
NodeContent child_node(cudaGraph_t graph);
NodeContent record_node(cudaEvent_t event);
NodeContent wait_node(cudaEvent_t event);
NodeContent batch_node(const CUDA_BATCH_MEM_OP_NODE_PARAMS* given);
// For the types whose parameters can be set. The driver API has a struct of its own, with the same head.
NodeContent any_node(const cudaGraphNodeParams* given);

// These add a node of a type that also gives results back.
driver::Node& add_node(driver::Graph& graph, std::span<const driver::Predecessor> after, NodeContent content);
driver::Node& add_allocation_node(driver::Graph& graph, std::span<const driver::Predecessor> after,
                                  cudaMemAllocNodeParams& given);
driver::Node& add_any_node(driver::Graph& graph, std::span<const driver::Predecessor> after,
                           cudaGraphNodeParams& given);

}  // namespace wg::api
