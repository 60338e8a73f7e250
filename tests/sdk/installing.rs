//! Changes to the SDK, and all that can go wrong in one.

use std::net::TcpListener;
use std::process::Command;
use std::{fs, thread};

use harness::{Run, compile_c};

use crate::Tools;
use crate::mirror::Mirror;

const ROCPRIM: &str = "librocprim-dev";
const HEADER: &str = "include/librocprim-dev.h";

fn rocprim_mirror() -> Mirror {
    Mirror::new().with(ROCPRIM, "7.2.4-1")
}

/// Asserts that the run fails with these words, and that the tree still has the very same files.
#[track_caller]
fn is_refused(tools: &Tools, run: Run, words: &str) {
    let files = || Command::new("find").arg(tools.root()).args(["-printf", "%i %s %T@ %p\n"]).output().unwrap().stdout;
    let before = files();
    run.finish().exits(1).complains(words);
    assert!(before == files(), "the SDK has changed");
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    for action in ["install", "remove"] {
        let outcome = Run::launcher(["sdk", action, "hipcub", "cublas"]).without_sdk().finish();
        outcome.exits(2).complains("\"cublas\"").complains("rocblas, rocsolver");
    }
    Run::launcher(["sdk", "path"]).without_sdk().finish().exits(1).complains("rosehip sdk install");
    Run::launcher(["sdk", "install"]).without_sdk().finish().exits(1).complains("ROSEHIP_TOOLS");
}

#[test]
fn a_library_comes_with_what_it_needs_and_goes_again() {
    let (tools, mirror) = (Tools::new(), rocprim_mirror().with("libhipcub-dev", "7.2.4-2"));
    let visible = || tools.shell("ls $ROCM_PATH/include").finish().succeeds().stdout.contains("libhipcub-dev.h");
    assert!(!visible());
    let install = mirror.serves(tools.sdk("install hipCUB"));
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| _ = install.finish().succeeds())));
    assert_eq!(mirror.traffic.lock().unwrap().requests, [0, 0], "each package is fetched once");
    assert!(visible() && tools.root().join(HEADER).exists());
    tools.sdk("list").finish().succeeds().prints("rocprim    7.2.4-1").prints("rocblas    no");
    tools.sdk("path").finish().prints_exactly(&format!("{}\n", tools.root().display()));

    is_refused(&tools, tools.sdk("remove rocprim"), "needed by hipcub");
    is_refused(&tools, tools.sdk("remove base"), "needed by rocprim, hipcub");
    is_refused(&tools, tools.sdk("remove rocblas"), "rocblas is not installed");
    tools.sdk("remove hipcub").finish().succeeds();
    assert!(!visible() && tools.root().join(HEADER).exists());
    tools.sdk("remove --all").finish().succeeds();
    tools.shell("find sdk -type f").finish().prints_exactly("sdk/lock\n");
}

#[test]
fn without_a_network_nothing_changes_and_a_damaged_tree_is_repaired() {
    let tools = Tools::new();
    let closed = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let offline = |words| tools.sdk(words).env("ROSEHIP_DEBIAN_MIRROR", &closed).env("NO_PROXY", "127.0.0.1");
    is_refused(&tools, offline("install rocprim"), "Check the network");
    is_refused(&tools, tools.sdk("install rocprim").env("ROSEHIP_DEBIAN_MIRROR", "debian"), "not an address");
    fs::remove_dir_all(tools.root().join("include")).unwrap();
    offline("install").finish().succeeds();
    assert!(tools.root().join("include/hip/hip_runtime.h").exists());
}

#[test]
fn what_the_archive_has_not_signed_is_refused() {
    let (tools, mirror) = (Tools::new(), rocprim_mirror());
    let install = mirror.serves(tools.sdk("install rocprim"));
    is_refused(&tools, install.clone().env("ROSEHIP_DEBIAN_KEYRING", ""), "no good signature");
    is_refused(&tools, install.clone().env("ROSEHIP_DEBIAN_KEYRING", mirror.file("Packages")), "OpenPGP keyring");
    for (damage, words) in [
        ("sed -i s/debian-binary/Debian-binary/ librocprim-dev.deb", "does not have the hash"),
        ("cp dists/sid/InRelease dists/experimental", "another suite"),
        ("sed -i s/sid/experimental/ dists/experimental/InRelease", "no good signature"),
        ("echo '<html>Log in</html>' >dists/experimental/InRelease", "not a signed file"),
    ] {
        mirror.shell(damage, &[]);
        is_refused(&tools, install.clone(), words);
    }
}

#[test]
fn a_broken_download_is_resumed() {
    let (tools, mirror) = (Tools::new(), rocprim_mirror());
    let install = mirror.serves(tools.sdk("install rocprim"));
    mirror.traffic.lock().unwrap().cut_at = Some(700);
    is_refused(&tools, install.clone(), "cannot download");
    *mirror.traffic.lock().unwrap() = Default::default();
    install.finish().succeeds();
    assert_eq!(mirror.traffic.lock().unwrap().requests, [700]);
    assert!(fs::read_to_string(tools.root().join(HEADER)).unwrap().ends_with("\n5000\n"));
}

#[test]
fn a_full_disk_or_a_killed_installer_changes_nothing() {
    let (tools, mirror) = (Tools::new(), rocprim_mirror().with_size("libhipcub-dev", "7.2.4-1", 1 << 50));
    is_refused(&tools, mirror.serves(tools.sdk("install hipcub")), "are free");
    let limited =
        |script| mirror.serves(tools.shell(&format!("{script}; $ROSEHIP_LAUNCHER sdk install rocprim || exit 1")));
    is_refused(&tools, limited("trap '' XFSZ; ulimit -f 16"), "cannot unpack");
    // Here the limit kills it, as it writes the new tree.
    is_refused(&tools, limited("ulimit -c 0 -f 1000"), "File size limit exceeded");
    mirror.serves(tools.sdk("install rocprim")).finish().succeeds();
    assert!(tools.root().join(HEADER).exists());
}

#[test]
fn a_version_that_has_left_the_archive_gives_way_to_the_nearest() {
    let tools = Tools::new();
    let mirror = Mirror::new().with(ROCPRIM, "7.9.0-1").with(ROCPRIM, "7.3.1-1").with("libhipcub-dev", "8.0.0-1");
    let install = |name| mirror.serves(tools.sdk(&format!("install {name}")));
    is_refused(
        &tools,
        install("hipcub"),
        "libhipcub-dev 7.2 has left Debian's archive, where the nearest version is 8.0.0-1",
    );
    is_refused(&tools, install("rocthrust"), "librocthrust-dev has left Debian's archive");
    install("rocprim").finish().succeeds().complains("the nearest version is 7.3.1-1");
}

#[test]
fn a_library_that_would_not_load_is_not_installed() {
    let (tools, mirror) = (Tools::new(), Mirror::new());
    let source = "#include <stdlib.h>\nvoid from_a_later_glibc(void);\nvoid f(void) { from_a_later_glibc(); abort(); }";
    let library = compile_c("librocblas.so.5", source, &["-shared", "-fPIC"]);
    mirror.shell("install -Dt librocblas5/usr/lib/x86_64-linux-gnu \"$1\"", &[library.to_str().unwrap()]);
    let mirror = mirror.with("librocblas5", "7.2.4-1").with("librocblas-dev", "7.2.4-1");
    is_refused(&tools, mirror.serves(tools.sdk("install rocblas")), "undefined symbol: from_a_later_glibc");
}
