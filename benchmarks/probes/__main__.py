import json
import sys
from importlib import import_module

module, function = sys.argv[1].split(".")
print(json.dumps(getattr(import_module(f"benchmarks.probes.{module}"), function)(*sys.argv[2:])))
