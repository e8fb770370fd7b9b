//! Jars from Maven, by `group:artifact:version`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::{Process, cache};

/// The jars of `artifacts` and of all that they need at run time.
pub fn jars(artifacts: &[&str]) -> Vec<PathBuf> {
    let entry = cache::entry("jars", artifacts, |directory| {
        fs::write(directory.join("pom.xml"), pom(artifacts)).expect("write a pom");
        let mut maven = Command::new("mvn");
        maven.current_dir(directory).args([
            "--batch-mode",
            "--quiet",
            "dependency:copy-dependencies",
            "-DincludeScope=runtime",
            "-DoutputDirectory=jars",
            // They would compete with slf4j-simple, and log nothing without a configuration.
            "-DexcludeArtifactIds=slf4j-reload4j,slf4j-log4j12,log4j-slf4j-impl",
        ]);
        Process::spawn(maven).finish_within(Duration::from_secs(900)).expect_code(0);
    });
    let files = fs::read_dir(entry.join("jars")).expect("list the jars");
    let mut jars: Vec<_> = files.map(|file| file.expect("list the jars").path()).collect();
    jars.sort();
    jars
}

/// The jar of one artifact, such as a Java agent.
pub fn jar(artifact: &str) -> PathBuf {
    let [_, name, version] = coordinates(artifact);
    let file = format!("{name}-{version}.jar");
    jars(&[artifact]).into_iter().find(|jar| jar.ends_with(&file)).expect("the artifact's own jar")
}

fn coordinates(artifact: &str) -> [&str; 3] {
    artifact.split(':').collect::<Vec<_>>().try_into().expect("group:artifact:version")
}

fn pom(artifacts: &[&str]) -> String {
    let element = |artifact: &str| {
        let [group, name, version] = coordinates(artifact);
        format!(
            "<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        )
    };
    let dependencies: String = artifacts
        .iter()
        .map(|each| format!("<dependency>{}</dependency>", element(each)))
        .collect();
    format!(
        "<project><modelVersion>4.0.0</modelVersion>{}<dependencies>{dependencies}</dependencies></project>",
        element("rig:rig:0")
    )
}
