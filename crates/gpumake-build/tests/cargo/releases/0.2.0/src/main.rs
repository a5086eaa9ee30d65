mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
mod text {
    include!(concat!(env!("OUT_DIR"), "/text.rs"));
}
mod machine {
    include!(concat!(env!("OUT_DIR"), "/machine.rs"));
}

unsafe extern "C" {
    safe fn answer() -> i32;
}

fn main() {
    let kernel: kernels::Kernel = kernels::fill::FILL;
    let last: kernels::Parameter = kernel.parameters[1];
    println!("{} {} {} {}", kernel.symbol, last.offset, last.size, kernel.accepts(&[1, 8]));
    println!("{} {:x?}", kernels::fill::KERNELS.len(), &kernels::fill::BYTES[..2]);
    println!("{} {:x?}", text::fill::TEXT.contains(".entry fill"), &machine::fill::BYTES[..2]);
    println!("{}", answer());
}
