//! cicc and ptxas run on workers that have no CUDA, and give the bytes of a local run.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use bazel_remote_apis::google::bytestream::WriteRequest;
use prost::Message;
use tonic::Status;

use crate::buildbox::BuildBox;
use crate::client::{Client, KERNEL, assert_one_warning};
use crate::proxy::{Proxy, wire};
use crate::support::Cuda;

fn the_stages_give_the_same_bytes_on_a_worker(cuda: Cuda) {
    let server = BuildBox::start();
    let client = Client::with(cuda, &server.address(), "execute");
    assert_eq!(client.compile_kernel(), "");
    assert_eq!(client.device_stages("remote"), [1, 1]);
    assert_eq!(client.device_stages("ran"), [0, 0]);
}

on_toolkits!(the_stages_give_the_same_bytes_on_a_worker);

#[test]
fn an_object_and_its_warnings_equal_those_of_a_local_build() {
    let server = BuildBox::start();
    let mut client = Client::new(&server.address(), "execute").with_whole_prelude();
    let unused = "#ifdef __CUDA_ARCH__\nint unused;\n#endif\nfloat value =";
    client
        .sandbox
        .write("k.cu", KERNEL.replace("float value =", unused));
    let command = ["nvcc", "-c", "-arch=sm_90", "k.cu"];
    let remote = (client.run(&command), client.sandbox.read("k.o"));
    assert_eq!(client.device_stages("remote"), [1, 1]);
    assert!(remote.0.contains("\"unused\" was declared"), "{}", remote.0);

    client.set("", "off").empty_cache();
    assert!(remote == (client.run(&command), client.sandbox.read("k.o")));
}

#[test]
fn launchers_that_start_together_upload_each_tool_once() {
    let server = BuildBox::start();
    let proxy = Proxy::watching(&server);
    let client = Client::new(&proxy.address(), "execute");
    std::thread::scope(|scope| {
        for (arch, output) in [("sm_80", "80.ptx"), ("sm_90", "90.ptx")] {
            let client = &client;
            let command = ["nvcc", "-ptx", "-arch", arch, "k.cu", "-o", output];
            scope.spawn(move || assert_eq!(client.run(&command), ""));
        }
    });
    assert_eq!(client.device_stages("remote"), [2, 0]);

    let cicc = Cuda::V13_0.root().join("nvvm/bin/cicc");
    let size = format!("/{}", cicc.metadata().unwrap().len());
    let writes = proxy.calls("Write");
    let names = writes
        .iter()
        .map(|call| call.request::<WriteRequest>().resource_name);
    assert_eq!(names.filter(|name| name.ends_with(&size)).count(), 1);
}

/// Builds `k.ptx` incrementally, with four heavy kernels that all multiply by `factor`.
fn compile_in_parts(client: &Client, factor: u32) -> Vec<u8> {
    let kernel = |number| {
        let name = format!("wave{number}");
        let text = KERNEL
            .replace("wave", &name)
            .replace("launch", &format!("launch{number}"));
        text.replace("sinf(value)", &format!("sinf(value * {factor})"))
    };
    (client.sandbox).write("k.cu", String::from_iter((0..4).map(kernel)));
    let mut call = client.gpumake(&["nvcc", "-ptx", "-arch=sm_90", "k.cu"]);
    call.envs([("GPUMAKE_INCREMENTAL", "1"), ("GPUMAKE_CUTOFF", "always")]);
    call.assert().success().stderr("");
    client.sandbox.read("k.ptx")
}

#[test]
fn changed_kernels_compile_on_workers_and_no_plain_build_receives_them() {
    let server = BuildBox::start();
    let mut client = Client::new(&server.address(), "execute");
    let [_, remote] = [2, 3].map(|factor| compile_in_parts(&client, factor));
    let explained = client.gpumake(&["explain"]).output().unwrap().stdout;
    assert!(
        String::from_utf8(explained)
            .unwrap()
            .contains("recompiled 4 of 4 kernels")
    );
    assert!(client.device_stages("remote")[0] > 1);
    assert_eq!(client.device_stages("ran")[0], 0);

    client.empty_cache();
    let nvcc = client.sandbox.nvcc();
    client.compile(nvcc.to_str().unwrap(), &["-ptx", "-arch=sm_90", "k.cu"]);
    assert_eq!(
        (client.downloads(), client.device_stages("remote")[0]),
        (0, 1)
    );

    client.set("", "off").empty_cache();
    let [_, local] = [2, 3].map(|factor| compile_in_parts(&client, factor));
    assert!(local == remote);
}

#[test]
fn cheap_stages_stay_here() {
    let server = BuildBox::start();
    let client = Client::new(&server.address(), "execute");
    client
        .sandbox
        .write("k.cu", "__global__ void nothing() {}\n");
    client.compile_kernel();
    assert_eq!(client.device_stages("ran"), [0, 1]);
    let stats = client.stats();
    let stages = stats["stages"].as_object().unwrap();
    let remote: Vec<_> = stages
        .iter()
        .filter(|(_, counts)| counts["remote"] != 0)
        .collect();
    assert_eq!(
        remote
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>(),
        ["cicc"]
    );
}

#[test]
fn line_information_equals_that_of_a_local_build() {
    let server = BuildBox::start();
    let client = Client::new(&server.address(), "execute");
    let nvcc = client.sandbox.nvcc();
    client.compile(
        nvcc.to_str().unwrap(),
        &["-cubin", "-lineinfo", "-arch=sm_90", "k.cu"],
    );
}

#[test]
fn a_variable_that_the_optimiser_reads_is_obeyed() {
    let server = BuildBox::start();
    let client = Client::new(&server.address(), "execute");
    let mut build = client.gpumake(&["nvcc", "-ptx", "-arch=sm_90", "k.cu"]);
    build
        .env("NV_NVVM_VERSION", "nvvm-latest")
        .assert()
        .success();
    assert!(
        client
            .sandbox
            .read_text("k.ptx")
            .contains("Based on NVVM 20")
    );
}

#[test]
fn an_error_in_the_code_is_nvccs_own_and_no_fault_of_the_remote() {
    let server = BuildBox::start();
    let client = Client::new(&server.address(), "execute");
    client
        .sandbox
        .write("k.cu", "__global__ void broken() { missing(); }\n");
    let plain = client
        .sandbox
        .command(client.sandbox.nvcc())
        .args(["-ptx", "k.cu"])
        .output()
        .unwrap();
    let ours = client.gpumake(&["nvcc", "-ptx", "k.cu"]).output().unwrap();
    assert!(!plain.status.success());
    assert_eq!(ours, plain);
}

#[test]
fn the_platform_is_sent_sorted_in_both_of_its_places() {
    let server = BuildBox::start();
    let proxy = Proxy::watching(&server);
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_PLATFORM", "OSFamily=linux,ISA=x86-64");
    client.run(&["nvcc", "-ptx", "k.cu"]);

    let batches = proxy.calls("BatchUpdateBlobs");
    let blobs: Vec<_> = batches
        .iter()
        .flat_map(|call| call.request::<wire::BatchUpdateBlobsRequest>().requests)
        .collect();
    let blob = |digest| {
        blobs
            .iter()
            .find(|blob| blob.digest == digest)
            .unwrap()
            .data
            .as_slice()
    };
    let request: wire::ExecuteRequest = proxy.calls("Execute")[0].request();
    let action = wire::Action::decode(blob(request.action_digest)).unwrap();
    let command = wire::Command::decode(blob(action.command_digest)).unwrap();
    assert_eq!(action.timeout, None, "a server may refuse any");
    #[expect(deprecated)]
    for platform in [action.platform, command.platform] {
        let properties = platform.unwrap().properties.into_iter();
        let pairs: Vec<_> = properties
            .map(|it| format!("{}={}", it.name, it.value))
            .collect();
        assert_eq!(pairs, ["ISA=x86-64", "OSFamily=linux"]);
    }
}

#[test]
fn a_server_without_workers_is_still_a_cache() {
    let server = BuildBox::with(&[]);
    let client = Client::new(&server.address(), "execute");
    assert_one_warning(&client.compile_kernel(), "it does not execute actions");
    client.empty_cache();
    client.compile_kernel();
    assert_eq!(client.downloads(), 1);
}

#[test]
fn remote_stages_take_nothing_from_the_local_budget() {
    let server = BuildBox::start();
    let arrivals = (Mutex::new(0), Condvar::new());
    // Neither file's optimiser is answered until both have been sent.
    let proxy = Proxy::start(&server, move |call, _| {
        if call.method() == "Execute" {
            let (count, changed) = &arrivals;
            *count.lock().unwrap() += 1;
            changed.notify_all();
            let (patience, alone) = (Duration::from_secs(120), |count: &mut i32| *count < 2);
            let waited = changed.wait_timeout_while(count.lock().unwrap(), patience, alone);
            if waited.unwrap().1.timed_out() {
                return Status::invalid_argument("only one stage came").into();
            }
        }
        call.forward()
    });
    let client = Client::new(&proxy.address(), "execute").with_whole_prelude();
    client
        .sandbox
        .write("other.cu", KERNEL.replace("wave", "ripple"));
    client.sandbox.write(
        "gpumake.toml",
        "[project]\nname = 'waves'\n[cuda]\narchs = '90-virtual'\n\
         [[library]]\nname = 'waves'\nkind = 'static'\nsources = ['*.cu']\n",
    );
    client
        .gpumake(&["build"])
        .env("GPUMAKE_JOBS", "1")
        .assert()
        .success();
    assert_eq!(client.device_stages("remote"), [2, 0]);
}
