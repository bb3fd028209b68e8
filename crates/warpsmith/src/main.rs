//! The `warpsmith` command.

fn main() -> std::process::ExitCode {
    warpsmith::run(std::env::args_os().collect(), None).into()
}
