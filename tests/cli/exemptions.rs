//! Exemptions by name, and their expiry.
