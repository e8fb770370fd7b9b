//! The task behind a connection: it opens the socket, greets the broker, and moves frames.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::{Greeting, Outgoing, Sent, State, Waiter};
use crate::client::transport::{LastStep, Stage, read_frame};
use crate::model::{Fault, FaultKind, Reading};
use crate::wire::api_versions::ApiVersions;
use crate::wire::metadata::Metadata;

impl State {
    pub(super) async fn run(
        self: Arc<Self>,
        outgoing: mpsc::UnboundedReceiver<Outgoing>,
        versions: Reading<Sent<ApiVersions>>,
        metadata: Option<Reading<Sent<Metadata<'static>>>>,
    ) {
        let greet = async {
            match self.greet(versions, metadata).await {
                Ok(greeting) => drop(self.greeting.set(Ok(Arc::new(greeting)))),
                Err(fault) => return fault,
            }
            std::future::pending().await
        };
        let fault = tokio::select! {
            biased;
            fault = self.exchange(outgoing) => fault,
            fault = greet => fault,
        };
        self.progress.log(format_args!("ended: {fault}"));
        drop(self.greeting.set(Err(fault.clone())));
        drop(self.broken.set(fault));
    }

    async fn greet(
        &self,
        versions: Reading<Sent<ApiVersions>>,
        metadata: Option<Reading<Sent<Metadata<'static>>>>,
    ) -> Reading<Greeting> {
        let address = &self.progress;
        let versions = self.receive(versions?).await?.decode()?.map_err(|code| {
            let message = format!(
                "{address} refused ApiVersions ({code}); Kafka 2.1 is the oldest that works"
            );
            Fault::new(FaultKind::Unsupported, message)
        })?;
        let metadata = match metadata {
            Some(sent) => sent,
            None => self.ask_metadata(self.choose::<Metadata<'_>>(&versions)?),
        };
        let metadata = self.receive(metadata?).await?;
        let found = metadata.decode()?.cluster_id;
        if let Some(expected) = self.opening.cluster_id.as_deref().filter(|&id| found != Some(id)) {
            let found = found.unwrap_or_default();
            let message = format!("{address} is in cluster {found:?}, not in {expected:?}");
            return Err(Fault::new(FaultKind::WrongCluster, message));
        }
        self.progress.done(format!("in cluster {}", found.unwrap_or("?")));
        Ok(Greeting { versions, metadata })
    }

    /// Runs until the connection breaks.
    async fn exchange(&self, outgoing: mpsc::UnboundedReceiver<Outgoing>) -> Fault {
        let link = match self.opening.transport.open(&self.progress).await {
            Ok(link) => link,
            Err(fault) => return fault,
        };
        let (input, output) = tokio::io::split(link.stream);
        let (awaiting, waiters) = mpsc::unbounded_channel();
        // What was read explains a break better than the write that failed after it.
        tokio::select! {
            biased;
            () = self.write_requests(output, outgoing, awaiting) => self.progress.fault(FaultKind::Unreachable, "was disconnected"),
            fault = self.read_replies(BufReader::new(input), link.login, waiters) => fault,
        }
    }

    async fn write_requests(
        &self,
        mut output: impl AsyncWrite + Unpin,
        mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
        awaiting: mpsc::UnboundedSender<Waiter>,
    ) {
        let mut batch = Vec::new();
        while outgoing.recv_many(&mut batch, usize::MAX).await > 0 {
            if let Some(until) = self.throttled_until() {
                sleep_until(until).await;
            }
            let mut bytes = Vec::new();
            // A request whose caller gave up is not sent: a late write would be a surprise.
            for Outgoing { frame, waiter } in
                batch.drain(..).filter(|o| !o.waiter.reply.is_closed())
            {
                bytes.extend_from_slice(&frame);
                drop(awaiting.send(waiter));
            }
            if output.write_all(&bytes).await.and(output.flush().await).is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    async fn read_replies(
        &self,
        mut input: impl AsyncRead + Unpin,
        login: Option<LastStep>,
        mut waiters: mpsc::UnboundedReceiver<Waiter>,
    ) -> Fault {
        if let Some(login) = login {
            match login.finish(&mut input, &self.progress).await {
                Ok(Some(renew_at)) => drop(self.renew_at.set(renew_at)),
                Ok(None) => {}
                Err(fault) => return fault,
            }
        }
        self.progress.begin(Stage::Kafka);
        let mut replies = 0_u64;
        loop {
            let frame = match read_frame(&mut input, &self.progress).await {
                Ok(frame) => frame,
                Err(fault) if replies == 1 && fault.kind() == FaultKind::Unreachable => {
                    return self
                        .opening
                        .transport
                        .missing_sasl(&self.opening.address)
                        .await
                        .unwrap_or(fault);
                }
                Err(fault) => return fault,
            };
            replies += 1;
            match waiters.try_recv() {
                Ok(waiter) if frame.starts_with(&waiter.correlation_id.to_be_bytes()) => {
                    drop(waiter.reply.send(frame));
                }
                _ => {
                    let cause = "sent a reply that matches no request; is it a Kafka listener?";
                    return self.progress.fault(FaultKind::Malformed, cause);
                }
            }
        }
    }
}
