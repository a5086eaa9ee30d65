//! Computes (2x + 1)² on the GPU, and checks it.

use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use kernels::vector::{BYTES, POWER_2, SAXPY};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

const COUNT: u16 = 1000;
const POINTER: usize = size_of::<u64>();

// If a kernel's parameters change, this crate no longer compiles.
const _: () = assert!(SAXPY.accepts(&[size_of::<f32>(), POINTER, POINTER, size_of::<u32>()]));
const _: () = assert!(POWER_2.accepts(&[POINTER, size_of::<u32>()]));

fn main() -> Result<(), DriverError> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = context.load_module(Ptx::from_binary(BYTES.to_vec()))?;
    let saxpy = module.load_function(SAXPY.symbol)?;
    let square = module.load_function(POWER_2.symbol)?;

    let input: Vec<_> = (0..COUNT).map(f32::from).collect();
    let x = stream.clone_htod(&input)?;
    let mut y = stream.clone_htod(&vec![1.0_f32; input.len()])?;
    let (a, count) = (2.0_f32, u32::from(COUNT));
    let grid = LaunchConfig::for_num_elems(count);

    let mut launch = stream.launch_builder(&saxpy);
    launch.arg(&a).arg(&x).arg(&mut y).arg(&count);
    // SAFETY: the arguments fit the parameters, and both buffers have `count` elements.
    unsafe { launch.launch(grid) }?;
    let mut launch = stream.launch_builder(&square);
    launch.arg(&mut y).arg(&count);
    // SAFETY: as above.
    unsafe { launch.launch(grid) }?;

    let expected: Vec<_> = input
        .iter()
        .map(|x| (a * x + 1.0) * (a * x + 1.0))
        .collect();
    assert_eq!(stream.clone_dtoh(&y)?, expected);
    println!("{COUNT} results are right");
    Ok(())
}
