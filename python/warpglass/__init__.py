"""A simulated NVIDIA GPU that you can see into. This package holds `watch`, the command and its pytest plugin.

The command and every pytest load this file, so the rest is imported when it is first used. A worker imports it before
pytest, which would warn of that but for this word: PYTEST_DONT_REWRITE
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpglass.errors import Error, Fault, Hang, Incomplete, NotChecked, NotSimulated
    from warpglass.seen import Finding, Launch, Location, Seen, StandIn
    from warpglass.watching import is_simulated, watch
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from warpglass import errors, seen, watching

            return next(getattr(module, name) for module in (errors, seen, watching) if hasattr(module, name))
        raise AttributeError(f"module 'warpglass' has no attribute {name!r}")


__all__ = [
    "Error",
    "Fault",
    "Finding",
    "Hang",
    "Incomplete",
    "Launch",
    "Location",
    "NotChecked",
    "NotSimulated",
    "Seen",
    "StandIn",
    "is_simulated",
    "watch",
]
