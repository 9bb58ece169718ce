"""From a stimulus table to a results section."""

from headwise.isolation import drop_host_packages

__version__ = "0.1.0"

drop_host_packages()
