"""Adapts a framework to the job once the program has imported it. A program that imports none is left as it is."""

import os
import sys

# Types are in comments, as Python 2 loads this file too.
MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

HERE = os.path.dirname(os.path.abspath(__file__))
# For each module, the file whose `adapt` is called with it.
ADAPTERS = {
    "lightning.pytorch": "sortie_lightning.py",
    "pytorch_lightning": "sortie_lightning.py",
    "accelerate.state": "sortie_accelerate.py",
    "jax._src.clusters": "sortie_jax.py",
}


def adapt(module):  # type: (Any) -> None
    path = os.path.join(HERE, ADAPTERS[module.__name__])
    adapter = {"__name__": os.path.basename(path)[:-3], "__file__": path}  # type: Any
    try:
        with open(path) as file:
            exec(compile(file.read(), path, "exec"), adapter)
        adapter["adapt"](module)
    except (AttributeError, ImportError) as error:
        sys.stderr.write("sortie: this release of %s runs without sortie's help: %s\n" % (module.__name__, error))


class Loader(object):
    def __init__(self, real):  # type: (Any) -> None
        self.real = real

    def __getattr__(self, name):  # type: (str) -> Any
        return getattr(self.real, name)

    def exec_module(self, module):  # type: (Any) -> None
        module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        adapt(module)


class Finder(object):
    def find_spec(self, name, path=None, target=None):  # type: (str, Any, Any) -> Any
        if name not in ADAPTERS:
            return None
        for finder in sys.meta_path:
            spec = finder is not self and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)  # type: Any
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = Loader(spec.loader)
                return spec
        return None


def is_hook(path):  # type: (str) -> bool
    """This file's folder, or that of a job which has submitted this one."""
    return path.endswith("/frameworks") and os.path.exists(os.path.join(path, "sortie_jax.py"))


sys.path[:] = [path for path in sys.path if not is_hook(path)]
if sys.version_info[0] > 2:
    sys.meta_path.insert(0, Finder())

# The next sitecustomize on the path, which this one hides.
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as missing:
    sys.modules["sitecustomize"] = own
    if "sitecustomize" not in str(missing):
        raise
