//! What one machine has built, another takes from the remote cache.

use crate::buildbox::BuildBox;
use crate::client::{Client, KERNEL};
use crate::proxy::Proxy;

/// Compiles `k.cu` by its absolute path, as CMake does, and checks it against plain nvcc.
fn compile_by_path(client: &Client, flags: &[&str]) {
    client.sandbox.write(
        "k.cu",
        KERNEL.replace("namespace", "inline namespace named"),
    );
    let (nvcc, source) = (client.sandbox.nvcc(), client.sandbox.path("k.cu"));
    let args = [&["-fatbin", "-arch=sm_90", source.to_str().unwrap()], flags].concat();
    assert_eq!(client.compile(nvcc.to_str().unwrap(), &args), "");
}

#[test]
fn the_same_checkout_on_a_fresh_machine_runs_no_compiler() {
    let server = BuildBox::with(&[]);
    let mut client = Client::new(&server.address(), "write");
    assert_eq!(client.compile_kernel() + &client.compile_c(), "");
    assert_eq!(client.downloads(), 0);

    client.set("_MODE", "read").empty_cache();
    assert_eq!(client.compile_kernel() + &client.compile_c(), "");
    assert_eq!(client.downloads(), 2);
    assert_eq!(client.stats()["stages"], serde_json::json!({}));
}

#[test]
fn a_checkout_at_another_path_runs_neither_the_optimiser_nor_ptxas() {
    let server = BuildBox::with(&[]);
    let writer = Client::new(&server.address(), "write");
    compile_by_path(&writer, &[]);
    assert_eq!(writer.device_stages("ran"), [1, 1]);

    let reader = Client::new(&server.address(), "read");
    compile_by_path(&reader, &[]);
    assert_eq!(reader.device_stages("ran"), [0, 0]);
}

#[test]
fn a_name_that_nvcc_derives_from_the_path_is_the_first_machines() {
    let server = BuildBox::with(&[]);
    let [first, second] = [("write", [1, 1]), ("read", [0, 0])].map(|(mode, ran)| {
        let client = Client::new(&server.address(), mode);
        client.run(&["nvcc", "-cubin", "k.cu"]);
        assert_eq!(client.device_stages("ran"), ran);
        client.sandbox.read("k.cubin")
    });
    assert!(first == second);
}

#[test]
fn output_that_holds_paths_is_built_for_its_own_checkout() {
    let server = BuildBox::with(&[]);
    for _ in 0..2 {
        let client = Client::new(&server.address(), "write");
        compile_by_path(&client, &["-lineinfo"]);
        assert_eq!(client.device_stages("ran"), [1, 1]);
    }
}

#[test]
fn a_kernel_that_names_its_file_is_shared_only_under_a_mapped_path() {
    let server = BuildBox::with(&[]);
    for (is_mapped, ran) in [(false, 1), (false, 1), (true, 1), (true, 0)] {
        let client = Client::new(&server.address(), "write");
        client.sandbox.write(
            "k.cu",
            "__global__ void name(const char** out) { *out = __FILE__; }\n",
        );
        let (nvcc, source) = (client.sandbox.nvcc(), client.sandbox.path("k.cu"));
        let map = format!(
            "-Xcompiler=-fmacro-prefix-map={}=./",
            client.sandbox.path("").display()
        );
        let mut args = vec!["-ptx", source.to_str().unwrap()];
        args.extend(is_mapped.then_some(map.as_str()));
        client.compile(nvcc.to_str().unwrap(), &args);
        assert_eq!(client.device_stages("ran"), [ran, 0]);
    }
}

#[test]
fn a_header_that_differs_here_is_not_answered_from_there() {
    let server = BuildBox::with(&[]);
    let client = Client::new(&server.address(), "write");
    client
        .sandbox
        .write("a.c", "#include \"a.h\"\nint answer = ANSWER;\n");
    for answer in ["1", "2"] {
        client
            .sandbox
            .write("a.h", format!("#define ANSWER {answer}\n"));
        client.compile_c();
        assert_eq!(client.downloads(), 0);
        client.empty_cache();
    }
}

#[test]
fn a_manifest_build_shares_its_device_code() {
    let server = BuildBox::with(&[]);
    for (mode, ran) in [("write", [1, 1]), ("read", [0, 0])] {
        let client = Client::new(&server.address(), mode).with_whole_prelude();
        client
            .sandbox
            .write("k.cu", format!("{KERNEL}int main() {{ return 0; }}\n"));
        client.sandbox.write(
            "gpumake.toml",
            "[project]\nname = 'wave'\n[cuda]\narchs = '90'\n\
             [[executable]]\nname = 'wave'\nsources = ['k.cu']\n",
        );
        client.run(&["run", "wave"]);
        assert_eq!(client.device_stages("ran"), ran);
    }
}

#[test]
fn the_default_mode_never_writes() {
    let server = BuildBox::start();
    let proxy = Proxy::watching(&server);
    Client::new(&proxy.address(), "").compile_kernel();

    let mut methods: Vec<_> = proxy
        .all_calls()
        .iter()
        .map(|call| call.method().to_owned())
        .collect();
    methods.dedup();
    assert_eq!(methods, ["GetCapabilities", "GetActionResult"]);
}

#[test]
fn a_local_hit_does_not_ask_the_server() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::watching(&server);
    let client = Client::new(&proxy.address(), "write");
    client.compile_c();
    let calls = proxy.all_calls().len();
    client.compile_c();
    assert_eq!(proxy.all_calls().len(), calls);
}

#[test]
fn a_manifest_cannot_name_a_remote() {
    let client = Client::new("off", "");
    client.sandbox.write(
        "gpumake.toml",
        "[project]\nname = 'a'\n[remote]\naddress = 'off'\n",
    );
    let refusal = client.gpumake(&["build"]).assert().code(2);
    assert!(String::from_utf8_lossy(&refusal.get_output().stderr).contains("remote"));
}
