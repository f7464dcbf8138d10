"""Pure numerics: arrays and frames in, frozen results out. No SQL, no I/O, no wording."""
