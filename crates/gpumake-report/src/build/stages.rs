//! What each stage does, for readers of `cache stats`, `explain` and the page.

/// Each stage's name in the journal, and what it does, in the order of a build.
#[rustfmt::skip]
pub const STAGES: [(&str, &str); 25] = [
    ("query", "asks a compiler for its commands or its search path"),
    ("preprocess", "runs the preprocessor"),
    ("depfile", "writes the list of headers for make or Ninja"),
    ("cudafe++", "separates a CUDA file's host code from its device code"),
    ("cicc", "compiles and optimises device code into PTX"),
    ("front end", "only parses the device code, to see what changed"),
    ("fingerprint", "makes unoptimised IR, to prove that nothing changed"),
    ("skeleton", "runs cicc with empty kernels, for incremental mode"),
    ("ptxas", "turns PTX into machine code for one GPU architecture"),
    ("fatbinary", "packs the code for all architectures into a fatbin"),
    ("device", "runs clang on the device code of one architecture"),
    ("lld", "makes a code object for one AMD architecture"),
    ("bundle", "packs clang's code for all architectures into one file"),
    ("linker wrapper", "makes AMD machine code, in clang's new offload driver"),
    ("host", "compiles a GPU source's host code"),
    ("assemble", "joins the host code and the fatbin into an object"),
    ("nvlink", "links relocatable device code"),
    ("hip-link", "links the relocatable device code of HIP objects"),
    ("opencl", "has a driver compile an OpenCL kernel, for tuning"),
    ("cc", "compiles a C or C++ file"),
    ("compiler", "runs the real compiler on the whole call"),
    ("generate", "runs the command of a [[generate]]"),
    ("embed", "turns embedded files into an object"),
    ("archive", "makes a static library"),
    ("link", "links a program or a shared library"),
];

/// What the stage called `name` does.
pub fn stage_meaning(name: &str) -> Option<&'static str> {
    let row = STAGES.iter().find(|(stage, _)| *stage == name);
    row.map(|(_, meaning)| *meaning)
}
