"""What a run stores, as frozen records. docs/formats.md describes them for users."""
