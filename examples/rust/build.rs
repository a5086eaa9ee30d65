fn main() -> gpumake_build::Result<()> {
    gpumake_build::Build::new()
        .folder("kernels")
        .archs("80,90")
        .modules("kernels")
}
