"""A child changes one CUDA tensor of its parent's, and sends one of its own back."""

import torch
import torch.multiprocessing as mp


def child(tensor, answers, is_done):
    tensor += 10
    answers.put(tensor * 2)
    is_done.wait()


if __name__ == "__main__":
    context = mp.get_context("spawn")
    tensor, answers, is_done = torch.arange(4.0, device="cuda"), context.Queue(), context.Event()
    process = context.Process(target=child, args=(tensor, answers, is_done))
    process.start()
    answer = answers.get()
    print(answer.tolist(), tensor.tolist())
    del answer
    is_done.set()
    process.join()
