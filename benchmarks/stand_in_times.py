"""Times square matrix products with events, for docs/cublas.md. Run it on a card, and under `warpglass run`."""

import torch

CALLS = 10

for dtype in (torch.float16, torch.float32, torch.float64):
    times = []
    for side in (256, 1024, 2048):
        matrix = torch.ones(side, side, dtype=dtype, device="cuda")
        product, graph = matrix @ matrix, torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(CALLS):
                torch.mm(matrix, matrix, out=product)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(2):
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
        times.append(f"{start.elapsed_time(end) * 1000 / CALLS:.1f}")
    print(dtype, *times)
