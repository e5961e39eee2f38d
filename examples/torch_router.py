"""A PyTorch router that never learns

An ordinary PyTorch training loop, in which argmax cuts off the router and one layer is never called.
"""

try:
    import torch
    from torch import nn
except ModuleNotFoundError:
    raise SystemExit("This example needs PyTorch. Install it: pip install torch") from None


class Mixture(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.router = nn.Linear(4, 3)
        self.experts = nn.Linear(4, 3)
        self.norm = nn.LayerNorm(4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pick = self.router(x).argmax(dim=1, keepdim=True)
        answers = torch.tanh(self.experts(x))
        return answers.gather(1, pick)


torch.manual_seed(0)
model = Mixture()
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
x, target = torch.randn(16, 4), torch.randn(16, 1)
for _ in range(20):
    loss = nn.functional.mse_loss(model(x), target)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
print("No gradient:", *(name for name, parameter in model.named_parameters() if parameter.grad is None))
