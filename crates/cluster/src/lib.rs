//! Discovery, identities and shared watches; observes for the planner and executes its plans.
