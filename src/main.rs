fn main() -> std::process::ExitCode {
    laggard::cli::main().into()
}
