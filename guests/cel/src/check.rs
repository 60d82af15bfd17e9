//! Static checks of an expression: its types and its cost.
