//! Each figure of a kernel is the one that the compiler reports.

use gpumake_report::kernels::SpillNote;

use super::samples::{BARE, REMARKS, compile, remarks, sources};
use crate::samples::{assert_contains, column, kernels, printed, run, small_object};
use crate::support::clang::Clang;

fn figures_are_the_compiler_s(clang: Clang, version: u32, arch: &str, flags: &str) {
    let sandbox = sources();
    let args =
        format!("{BARE} {REMARKS} -mcode-object-version={version} {flags} resources.hip -o k.co");
    let report = compile(&sandbox, clang, arch, &args);
    let (expected, rows) = (remarks(&report), kernels(&sandbox, &["k.co"]));
    let symbols = run(&sandbox, "/usr/bin/llvm-readelf-22", "--dyn-syms k.co");
    assert_eq!(rows.len(), 6);
    for row in &rows {
        let symbol = row["symbol"].as_str().unwrap();
        let mut line = symbols.lines().filter(|it| it.ends_with(symbol));
        let size = line.next().unwrap().split_whitespace().nth(2).unwrap();
        assert_eq!(row["code_bytes"].to_string(), size, "{row}");
        let is_wave32 = arch.starts_with("gfx1") && flags != "-mwavefrontsize64";
        assert_eq!(row["wavefront_size"], if is_wave32 { 32 } else { 64 });
        // The remarks on a kernel with an indirect call are formulas, or missing.
        if row["name"] == "indirect(void (*)())" {
            assert!(row["dynamic_stack"] == true || version < 5, "{row}");
            continue;
        }
        let figure = |label| {
            expected[symbol]
                .get(label)
                .map_or(0, |it| it.parse::<u32>().unwrap())
        };
        let vgprs = match figure("AGPRs") {
            0 => figure("VGPRs"),
            agprs if arch == "gfx908" => figure("VGPRs").max(agprs),
            _ => figure("VGPRs").next_multiple_of(4),
        };
        assert_eq!(row["vgprs"], vgprs, "{row}");
        assert_eq!(row["dynamic_stack"], false, "{row}");
        for (field, label) in [
            ("agprs", "AGPRs"),
            ("sgprs", "SGPRs"),
            ("vgpr_spills", "VGPRs Spill"),
            ("sgpr_spills", "SGPRs Spill"),
            ("stack_bytes", "ScratchSize"),
            ("shared_bytes", "LDS Size"),
        ] {
            assert_eq!(row[field], figure(label), "{field} of {row}");
        }
    }
    for field in ["vgpr_spills", "sgpr_spills", "stack_bytes", "shared_bytes"] {
        assert!(rows.iter().any(|row| row[field] != 0), "{field}");
    }
    let images = &sandbox.json(&["inspect", "--json", "k.co"])["images"];
    assert_eq!(images[0]["version"], format!("{version}.0"));
}

#[test]
fn clang_15_s_figures_are_read_from_versions_3_to_5() {
    for (version, arch) in [(3, "gfx90a"), (4, "gfx1030"), (5, "gfx908")] {
        figures_are_the_compiler_s(Clang::Hip15, version, arch, "");
    }
}

#[test]
fn clang_22_s_figures_are_read_from_versions_4_to_6() {
    for (version, arch, flags) in [
        (4, "gfx90a", ""),
        (5, "gfx1100", "-mwavefrontsize64"),
        (6, "gfx942", ""),
        (6, "gfx12-generic", ""),
    ] {
        figures_are_the_compiler_s(Clang::Hip22, version, arch, flags);
    }
}

#[test]
fn rows_are_chosen_and_sorted_in_amd_s_terms() {
    let sandbox = sources();
    let archs = "gfx90a:xnack+ gfx90a:xnack- gfx1100";
    compile(&sandbox, Clang::Hip22, archs, "resources.hip -o k.o");
    let chosen = |archs| {
        let rows = kernels(
            &sandbox,
            &["--filter=tile<10000>(float*)", "--archs", archs],
        );
        column(&rows, "arch").join(" ")
    };
    assert_eq!(chosen("gfx90a"), "gfx90a:xnack- gfx90a:xnack+");
    assert_eq!(chosen("90,gfx90a:xnack+,gfx1100"), "gfx1100 gfx90a:xnack+");
    let spilling = kernels(&sandbox, &["--spills", "--archs=gfx1100", "--sort=sgprs"]);
    let names = ["spill_scalars()", "spill_vectors(float volatile*)"];
    assert_eq!(column(&spilling, "name"), names);
    for (order, first) in [("agprs", "accumulate"), ("lds", "tile<10000>(float*)")] {
        let rows = kernels(&sandbox, &["--sort", order, "--filter=l"]);
        assert_eq!(rows[0]["name"], first);
    }
    let note = SpillNote::of([sandbox.path("k.o")]).unwrap().to_string();
    assert_contains(
        &note,
        "2 kernels spill registers, most of all spill_vectors",
    );
}

#[test]
fn each_vendor_s_kernels_get_a_table_of_their_own() {
    let sandbox = sources();
    sandbox.write("small.o", small_object().read("small.o"));
    compile(&sandbox, Clang::Hip22, "gfx90a", "one.hip -o one.o");
    let text = printed(&sandbox, &["kernels"], 0);
    let (nvidia, amd) = text.split_once("\n\n").unwrap();
    assert_contains(nvidia, "2 kernels, 0 with spills (stored/loaded)");
    assert_contains(amd, "arch    VGPRs  AGPRs  SGPRs  spills  scratch  LDS");
    assert_contains(amd, "8 (100%)  waves       one(int*)\n1 kernel, 0 with");
}
