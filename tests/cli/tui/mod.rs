//! `top`: its views and keys on scripted samples, and the real binary in a terminal.

mod habits;
mod pty;
mod rehearsal;
mod terminal;
mod views;
mod world;
