//! librdkafka's admin calls, with their results copied out before they are freed.

use std::ffi::{CString, c_int};
use std::ptr::null_mut;

use rdkafka::bindings::{
    self as rd, rd_kafka_admin_op_t as Operation, rd_kafka_resp_err_t as Code,
};

use super::{Librdkafka, Owned, text};
use crate::crosscheck::Fact;
use crate::crosscheck::facts::{Description, MemberDescription};
use crate::model::{Fault, FaultKind, GroupKind, Name, Offset, Reading, TopicPartition};

type Offsets = Vec<(TopicPartition, Reading<Offset>)>;

/// A request under way. Its one result arrives on a queue of its own.
struct Pending(Owned<rd::rd_kafka_queue_t>);

impl Librdkafka {
    /// Classic and KIP-848 consumer groups, and why there may be more.
    pub(in crate::crosscheck) fn list_groups(&self) -> (Vec<Name>, Option<Fault>) {
        const ACTION: &str = "list groups";
        let pending =
            self.submit(Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, |options, queue| {
                // SAFETY: all three are live.
                unsafe { rd::rd_kafka_ListConsumerGroups(self.client.get(), options, queue) }
            });
        let event = match self.wait(&pending, ACTION) {
            Ok(event) => event,
            Err(fault) => return (Vec::new(), Some(fault)),
        };
        // SAFETY: the event is this request's result, and owns everything reached from it.
        unsafe {
            let result = rd::rd_kafka_event_ListConsumerGroups_result(event.get());
            let groups = items(|count| rd::rd_kafka_ListConsumerGroups_result_valid(result, count));
            let errors =
                items(|count| rd::rd_kafka_ListConsumerGroups_result_errors(result, count));
            let name = |group| text(rd::rd_kafka_ConsumerGroupListing_group_id(group)).into();
            let fault = errors.into_iter().find_map(|error| self.check(error, ACTION).err());
            (groups.into_iter().map(name).collect(), fault)
        }
    }

    /// In the order asked. `None` for a group that does not exist.
    pub(in crate::crosscheck) fn describe_groups(
        &self,
        names: &[Name],
    ) -> Vec<Reading<Option<Description>>> {
        const ACTION: &str = "describe a group";
        let describe = |name: &CString, options, queue| {
            // SAFETY: the array holds one name, and librdkafka copies it.
            unsafe {
                rd::rd_kafka_DescribeConsumerGroups(
                    self.client.get(),
                    &mut name.as_ptr(),
                    1,
                    options,
                    queue,
                )
            }
        };
        let operation = Operation::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS;
        self.for_each_group(names, operation, ACTION, describe, |event| {
            // SAFETY: the event is this request's result, and owns everything reached from it.
            unsafe {
                let result = rd::rd_kafka_event_DescribeConsumerGroups_result(event);
                let groups =
                    items(|count| rd::rd_kafka_DescribeConsumerGroups_result_groups(result, count));
                let Some(&group) = groups.first() else { return Ok(None) };
                match self.check(rd::rd_kafka_ConsumerGroupDescription_error(group), ACTION) {
                    Err(fault) if fault.kind() == FaultKind::NotFound => Ok(None),
                    checked => {
                        checked.map(|()| Some(description(group)).filter(|it| it.state != "Dead"))
                    }
                }
            }
        })
    }

    /// Every commit of each group, in the order asked.
    pub(in crate::crosscheck) fn commits(&self, names: &[Name]) -> Vec<Reading<Offsets>> {
        const ACTION: &str = "read commits";
        let ask = |name: &CString, options, queue| {
            // SAFETY: null partitions mean all. The array holds one request, which is copied.
            unsafe {
                let mut request =
                    rd::rd_kafka_ListConsumerGroupOffsets_new(name.as_ptr(), null_mut());
                rd::rd_kafka_ListConsumerGroupOffsets(
                    self.client.get(),
                    &raw mut request,
                    1,
                    options,
                    queue,
                );
                rd::rd_kafka_ListConsumerGroupOffsets_destroy(request);
            }
        };
        let operation = Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS;
        self.for_each_group(names, operation, ACTION, ask, |event| {
            let mut commits = Vec::new();
            // SAFETY: the event is this request's result, and owns everything reached from it.
            unsafe {
                let result = rd::rd_kafka_event_ListConsumerGroupOffsets_result(event);
                for group in items(|count| {
                    rd::rd_kafka_ListConsumerGroupOffsets_result_groups(result, count)
                }) {
                    self.check(rd::rd_kafka_group_result_error(group), ACTION)?;
                    for entry in entries(rd::rd_kafka_group_result_partitions(group)) {
                        let commit = self.offset(entry, ACTION).transpose();
                        commits.extend(commit.map(|commit| (partition(entry), commit)));
                    }
                }
            }
            Ok(commits)
        })
    }

    /// The log start, the stable end or the end of each partition.
    pub(in crate::crosscheck) fn bounds(
        &self,
        fact: Fact,
        partitions: Vec<TopicPartition>,
    ) -> Offsets {
        const ACTION: &str = "read the bounds of logs";
        const LATEST: i64 = -1;
        const EARLIEST: i64 = -2;
        let isolation = match fact {
            Fact::StableEnd => {
                rd::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
            }
            _ => rd::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED,
        };
        let pending = self.submit(Operation::RD_KAFKA_ADMIN_OP_LISTOFFSETS, |options, queue| {
            // SAFETY: the list copies each name, an added entry is valid until the next is added,
            // and the request copies the list. Setting an isolation level cannot fail.
            unsafe {
                let list = rd::rd_kafka_topic_partition_list_new(partitions.len() as c_int);
                for asked in &partitions {
                    let topic = CString::new(&*asked.topic).unwrap_or_default();
                    let entry = rd::rd_kafka_topic_partition_list_add(
                        list,
                        topic.as_ptr(),
                        asked.partition,
                    );
                    (*entry).offset = if fact == Fact::LogStart { EARLIEST } else { LATEST };
                }
                rd::rd_kafka_AdminOptions_set_isolation_level(options, isolation);
                rd::rd_kafka_ListOffsets(self.client.get(), list, options, queue);
                rd::rd_kafka_topic_partition_list_destroy(list);
            }
        });
        let event = match self.wait(&pending, ACTION) {
            Ok(event) => event,
            Err(fault) => {
                return partitions.into_iter().map(|it| (it, Err(fault.clone()))).collect();
            }
        };
        // A leader that fails leaves its partitions with neither an offset nor an error.
        let unanswered =
            self.fault(Code::RD_KAFKA_RESP_ERR__TIMED_OUT, "a leader did not answer", ACTION);
        // SAFETY: the event is this request's result, and owns everything reached from it.
        unsafe {
            let result = rd::rd_kafka_event_ListOffsets_result(event.get());
            let found = items(|count| rd::rd_kafka_ListOffsets_result_infos(result, count));
            let found = found
                .into_iter()
                .map(|it| &*rd::rd_kafka_ListOffsetsResultInfo_topic_partition(it));
            let bound = |entry| self.offset(entry, ACTION)?.ok_or_else(|| unanswered.clone());
            found.map(|entry| (partition(entry), bound(entry))).collect()
        }
    }

    /// Sends one request for each group, then reads each result while its event lives.
    fn for_each_group<T>(
        &self,
        names: &[Name],
        operation: Operation,
        action: &str,
        send: impl Fn(&CString, *const rd::rd_kafka_AdminOptions_t, *mut rd::rd_kafka_queue_t),
        read: impl Fn(*mut rd::rd_kafka_event_t) -> Reading<T>,
    ) -> Vec<Reading<T>> {
        let submit = |name: &Name| {
            let cause = || format!("librdkafka cannot name the group {name:?}");
            let name =
                CString::new(&**name).map_err(|_| Fault::new(FaultKind::Unsupported, cause()))?;
            Ok(self.submit(operation, |options, queue| send(&name, options, queue)))
        };
        let pending: Vec<Reading<Pending>> = names.iter().map(submit).collect();
        pending.into_iter().map(|pending| read(self.wait(&pending?, action)?.get())).collect()
    }

    fn submit(
        &self,
        operation: Operation,
        send: impl FnOnce(*mut rd::rd_kafka_AdminOptions_t, *mut rd::rd_kafka_queue_t),
    ) -> Pending {
        const LONGEST_TIMEOUT_MS: u128 = 3_600_000;
        let timeout = self.timeout.as_millis().min(LONGEST_TIMEOUT_MS) as c_int;
        // SAFETY: both are new and ours. With no room for a message, none is written.
        let (options, queue) = unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.client.get(), operation);
            let options = Owned::new(options, rd::rd_kafka_AdminOptions_destroy)
                .expect("the operation exists");
            rd::rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout, null_mut(), 0);
            let queue =
                Owned::new(rd::rd_kafka_queue_new(self.client.get()), rd::rd_kafka_queue_destroy);
            (options, queue.expect("librdkafka aborts when it is out of memory"))
        };
        send(options.get(), queue.get());
        Pending(queue)
    }

    fn wait(&self, pending: &Pending, action: &str) -> Reading<Owned<rd::rd_kafka_event_t>> {
        // The request has its own timeout, which a describe that falls back to the older API
        // spends twice. This one only guards against a result that never comes.
        let patience = c_int::try_from(self.timeout.as_millis() * 2 + 1000).unwrap_or(c_int::MAX);
        // SAFETY: the queue is live, and the event that it gives is ours.
        unsafe {
            let event = Owned::new(
                rd::rd_kafka_queue_poll(pending.0.get(), patience),
                rd::rd_kafka_event_destroy,
            );
            let event = event.ok_or_else(|| {
                self.fault(Code::RD_KAFKA_RESP_ERR__TIMED_OUT, "no result", action)
            })?;
            match rd::rd_kafka_event_error(event.get()) {
                Code::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(event),
                code => Err(self.fault(
                    code,
                    &text(rd::rd_kafka_event_error_string(event.get())),
                    action,
                )),
            }
        }
    }

    /// # Safety
    /// `error` is null or live.
    unsafe fn check(&self, error: *const rd::rd_kafka_error_t, action: &str) -> Reading<()> {
        // SAFETY: promised by the caller. Both functions take null as no error.
        match unsafe { (rd::rd_kafka_error_code(error), text(rd::rd_kafka_error_string(error))) } {
            (Code::RD_KAFKA_RESP_ERR_NO_ERROR, _) => Ok(()),
            (code, cause) => Err(self.fault(code, &cause, action)),
        }
    }

    fn offset(
        &self,
        entry: &rd::rd_kafka_topic_partition_t,
        action: &str,
    ) -> Reading<Option<Offset>> {
        match entry.err {
            Code::RD_KAFKA_RESP_ERR_NO_ERROR => Ok((entry.offset >= 0).then_some(entry.offset)),
            // SAFETY: every code has a C string.
            code => Err(self.fault(code, &unsafe { text(rd::rd_kafka_err2str(code)) }, action)),
        }
    }

    fn fault(&self, code: Code, cause: &str, action: &str) -> Fault {
        let kind = match code {
            Code::RD_KAFKA_RESP_ERR__TIMED_OUT => FaultKind::TimedOut,
            Code::RD_KAFKA_RESP_ERR__TRANSPORT => FaultKind::Unreachable,
            Code::RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND => FaultKind::NotFound,
            Code::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED
            | Code::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED => FaultKind::Denied,
            _ => FaultKind::Rejected,
        };
        let unconnected = matches!(kind, FaultKind::TimedOut | FaultKind::Unreachable);
        let failure = self.shared.last_failure.lock().ok().and_then(|last| last.clone());
        let failure = failure.filter(|_| unconnected).map(|it| format!("; it last logged {it}"));
        Fault::new(
            kind,
            format!("librdkafka cannot {action}: {cause}{}", failure.unwrap_or_default()),
        )
    }
}

/// # Safety
/// `group` is live, and has no error.
unsafe fn description(group: *const rd::rd_kafka_ConsumerGroupDescription_t) -> Description {
    // SAFETY: everything is reached from `group`, within its count of members.
    unsafe {
        let members = (0..rd::rd_kafka_ConsumerGroupDescription_member_count(group)).map(|index| {
            let member = rd::rd_kafka_ConsumerGroupDescription_member(group, index);
            let owned = rd::rd_kafka_MemberAssignment_partitions(
                rd::rd_kafka_MemberDescription_assignment(member),
            );
            let instance_id = rd::rd_kafka_MemberDescription_group_instance_id(member);
            MemberDescription {
                id: text(rd::rd_kafka_MemberDescription_consumer_id(member)).into(),
                client_id: text(rd::rd_kafka_MemberDescription_client_id(member)),
                host: text(rd::rd_kafka_MemberDescription_host(member))
                    .trim_start_matches('/')
                    .to_owned(),
                instance_id: (!instance_id.is_null()).then(|| text(instance_id)),
                assignment: Ok(entries(owned).iter().map(|entry| partition(entry)).collect()),
            }
        });
        let kind = match rd::rd_kafka_ConsumerGroupDescription_type(group) {
            rd::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER => {
                GroupKind::Consumer
            }
            _ => GroupKind::Classic,
        };
        let state = rd::rd_kafka_ConsumerGroupDescription_state(group);
        Description {
            kind: kind.as_str(),
            state: text(rd::rd_kafka_consumer_group_state_name(state)),
            assignor: text(rd::rd_kafka_ConsumerGroupDescription_partition_assignor(group)),
            members: members.collect(),
        }
    }
}

/// # Safety
/// `entry` belongs to a live list.
unsafe fn partition(entry: &rd::rd_kafka_topic_partition_t) -> TopicPartition {
    // SAFETY: promised by the caller.
    TopicPartition::new(unsafe { text(entry.topic) }, entry.partition)
}

/// # Safety
/// `list` is null, or lives for `'a`.
unsafe fn entries<'a>(
    list: *const rd::rd_kafka_topic_partition_list_t,
) -> &'a [rd::rd_kafka_topic_partition_t] {
    // SAFETY: promised by the caller. Only an empty list may have no elements behind it.
    unsafe {
        let list = list.as_ref().filter(|list| list.cnt > 0);
        list.map_or(&[], |list| std::slice::from_raw_parts(list.elems, list.cnt as usize))
    }
}

/// # Safety
/// `get` returns an array, and stores its length through its argument.
unsafe fn items<T>(get: impl FnOnce(*mut usize) -> *mut *const T) -> Vec<*const T> {
    let mut count = 0;
    let array = get(&raw mut count);
    // SAFETY: promised by the caller. An empty array, which may be null, is not read.
    (0..count).map(|index| unsafe { *array.add(index) }).collect()
}
