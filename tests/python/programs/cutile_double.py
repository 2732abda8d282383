import cuda.tile as ct
import torch


@ct.kernel
def double(source, target):
    i = ct.bid(0)
    ct.store(target, index=(i,), tile=ct.load(source, index=(i,), shape=(16,)) * 2)


source = torch.arange(32, device="cuda")
target = torch.empty_like(source)
ct.launch(torch.cuda.current_stream(), (2, 1, 1), double, (source, target))
print(target.tolist())
