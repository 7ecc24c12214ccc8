"""The fingerprint of a machine. Only `probe`, `limits` and `mounts` read the machine itself."""
