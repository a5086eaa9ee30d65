//! The generated Rust describes the compiled code, and passes the linters.

use crate::package::{Package, WHEELS, assert_mentions, fails, succeeds};

const KERNELS: &str = "struct Wide { double values[3]; };\n\
    namespace math { __global__ void softMax(char flag, float *values, short count, Wide wide) {} }\n\
    template <class T> __global__ void fill(T *values, T value) { *values = value; }\n\
    template __global__ void fill(int *, int);\n\
    #if __CUDA_ARCH__ >= 900\nextern \"C\" __global__ void only_on_hopper() {}\n#endif\n";

#[test]
fn symbols_and_parameters_come_from_the_compiled_code() {
    let script = r#"Build::new().folder("gpu").archs("80,90").modules("kernels")?;
        Build::new().file("gpu/type.cu").format(Format::Ptx).modules("text")?;
        Build::new().file("gpu/type.cu").format(Format::Cubin).modules("machine")"#;
    let package = Package::new("generated", WHEELS, script);
    package.write("gpu/type.cu", KERNELS);
    package.write("gpu/2d-blur.cl", "#include \"size.h\"\n");
    package.write("gpu/size.h", "#define SIZE 3");
    package.write_main(
        r#"mod text { include!(concat!(env!("OUT_DIR"), "/text.rs")); }
        mod machine { include!(concat!(env!("OUT_DIR"), "/machine.rs")); }
        use kernels::r#type::*;
        println!("{:?} {}", MATH_SOFT_MAX, FILL_INT.symbol);
        assert_eq!(format!("{MATH_SOFT_MAX:?}"), format!("{:?}", text::r#type::MATH_SOFT_MAX));
        assert_eq!(format!("{MATH_SOFT_MAX:?}"), format!("{:?}", machine::r#type::MATH_SOFT_MAX));
        assert!(FILL_INT.accepts(&[8, 4]) && !FILL_INT.accepts(&[8, 8]) && !FILL_INT.accepts(&[8]));
        assert!(KERNELS.len() == 3 && ONLY_ON_HOPPER.accepts(&[]) && !ONLY_ON_HOPPER.accepts(&[1]));
        assert!(BYTES.starts_with(&[0x50, 0xED, 0x55, 0xBA]) && BYTES.as_ptr().addr() % 16 == 0);
        assert!(machine::r#type::BYTES.starts_with(b"\x7fELF") && kernels::_2d_blur::TEXT.contains("SIZE 3"));
        let ptx = unsafe { std::ffi::CStr::from_ptr(text::r#type::BYTES.as_ptr().cast()) };
        assert_eq!(ptx.to_str(), Ok(text::r#type::TEXT));"#,
    );
    assert_eq!(
        succeeds(&mut package.cargo(&["run"])).out,
        "Kernel { symbol: \"_ZN4math7softMaxEcPfs4Wide\", parameters: [Parameter { offset: 0, size: 1 }, \
         Parameter { offset: 8, size: 8 }, Parameter { offset: 16, size: 2 }, Parameter { offset: 24, size: 24 }] } \
         _Z4fillIiEvPT_S0_"
    );
    passes_the_linters(&package);

    package.write("gpu/type.cu", &KERNELS.replace("softMax", "softMin"));
    assert_mentions(
        &fails(&mut package.cargo(&["build"])).err,
        &["cannot find value `MATH_SOFT_MAX`"],
    );
}

fn passes_the_linters(package: &Package) {
    let (_, output) = package.script_and_output();
    for file in ["kernels.rs", "text.rs"].map(|name| output.join(name)) {
        succeeds(
            package
                .command("rustfmt")
                .args(["--check", "--edition=2024"])
                .arg(&file),
        );
        let mut clippy = package.command("clippy-driver");
        succeeds(
            clippy
                .args([
                    "--crate-type=lib",
                    "--emit=metadata",
                    "-Dwarnings",
                    "-Dclippy::pedantic",
                ])
                .arg(&file),
        );
    }
}

#[test]
fn a_parameter_that_moves_on_later_gpus_is_a_warning() {
    let script = r#"Build::new().file("gpu/both.cu").archs("80").modules("kernels")?;
        Build::new().file("gpu/text.cu").archs("80").format(Format::Ptx).modules("text")?;
        Build::new().file("gpu/real.cu").archs("80-real").modules("real")?;
        Build::new().file("gpu/fixed.cu").archs("90a-virtual").modules("fixed")"#;
    let package = Package::new("moving", WHEELS, script);
    for name in ["both", "text", "real", "fixed"] {
        let kernels = format!(
            "template <int N> struct alignas(N) Map {{ char bytes[64]; }};\n\
             __global__ void {name}(int, Map<64>) {{}}\n__global__ void narrow(int, Map<16>) {{}}"
        );
        package.write(&format!("gpu/{name}.cu"), &kernels);
    }
    package.write_main("");
    let printed = succeeds(&mut package.cargo(&["build"])).err;
    let warnings = printed.split("the parameters of ").skip(1);
    let kernels = Vec::from_iter(warnings.filter_map(|it| it.split('(').next()));
    assert_eq!(kernels, ["both", "text"], "{printed}");
}
