import os
import signal

import platformdirs
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# On a runner, drywarp would read the real event and write to the real job's summary.
for name in [name for name in os.environ if name.startswith("GITHUB_")]:
    del os.environ[name]

# Tests that move XDG_CACHE_HOME must not compile the emulator again.
os.environ.setdefault("DRYWARP_CACHE", str(platformdirs.user_cache_path("drywarp")))

# A run that a shell put in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
