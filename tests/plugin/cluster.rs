//! The manual's recipe for a cluster, through GNU parallel and a real `sshd`.

use crate::shell::{Shell, output_of, project};
use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

/// A server on loopback that lets one key in, and runs its commands in a folder of its own.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `ssh -F ssh_config` then reaches it as `host1` and as `host2`.
fn serve(shell: &Shell) -> Server {
    let path = |name: &str| shell.path(name).display().to_string();
    for key in ["host_key", "user_key"] {
        output_of(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &path(key)]));
    }
    fs::create_dir(path("remote")).unwrap();
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let inherited =
        ["VK_ICD_FILENAMES", "XDG_RUNTIME_DIR"].map(|name| Some(format!("{name}='{}'", std::env::var(name).ok()?)));
    let environment = inherited.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let (host_key, user_key, remote) = (path("host_key"), path("user_key"), path("remote"));
    shell.write(
        "sshd_config",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {user_key}.pub\nStrictModes no\nPidFile none
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM yes
             ForceCommand cd {remote} && export HOME={remote} {environment} && eval \"$SSH_ORIGINAL_COMMAND\"\n"
        ),
    );
    shell.write("known_hosts", format!("cluster {}", fs::read_to_string(path("host_key.pub")).unwrap()));
    shell.write(
        "ssh_config",
        format!(
            "Host host1 host2\nHostName 127.0.0.1\nPort {port}\nIdentityFile {user_key}\nIdentitiesOnly yes\nBatchMode yes
             HostKeyAlias cluster\nUserKnownHostsFile {}\n",
            path("known_hosts")
        ),
    );
    let sshd = output_of(Command::new("sh").args(["-c", "PATH=$PATH:/usr/sbin command -v sshd"]));
    let server = Server(
        Command::new(sshd.trim()).args(["-D", "-f", &path("sshd_config"), "-E", &path("sshd.log")]).spawn().unwrap(),
    );
    let is_up = (0..200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
    });
    assert!(is_up, "sshd did not start: {:?}", fs::read_to_string(path("sshd.log")));
    server
}

#[test]
fn the_manuals_recipe_runs_over_ssh() {
    let page = fs::read_to_string(project("docs/partial-states.md")).unwrap();
    let recipe = page.split("```nushell\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let shell = Shell::new();
    let _server = serve(&shell);
    let setup = format!("export PARALLEL_SSH='ssh -F {}' PARALLEL_HOME=$PWD", shell.path("ssh_config").display());
    shell.check_after(&setup, &recipe.replace("# => ", "=> "));
    assert_eq!(
        fs::read_to_string(shell.path("sshd.log")).unwrap().matches("Accepted publickey").nth(2),
        Some("Accepted publickey")
    );
}
