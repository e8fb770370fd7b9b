import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Runs one consumer per thread. Orders come on stdin and events go to stdout, as JSON lines. */
public class Consumers {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Duration POLL = Duration.ofMillis(200);

    public static void main(String[] args) throws Exception {
        var workers = new HashMap<Integer, Worker>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode order = JSON.readTree(line);
            Worker worker = workers.computeIfAbsent(order.get("id").asInt(), id -> new Worker(order));
            if (order.has("delay_us")) worker.delayMicros = order.get("delay_us").asLong();
            if (order.has("paused")) worker.paused = order.get("paused").asBoolean();
            if (order.has("close")) worker.closing = true;
            if (order.has("start")) new Thread(worker).start();
        }
        Runtime.getRuntime().halt(0);
    }

    static class Worker implements Runnable {
        final JsonNode spec;
        final Properties properties = new Properties();
        final List<String> topics = new ArrayList<>();
        final Set<TopicPartition> seen = new HashSet<>();
        final Set<TopicPartition> stalled = new HashSet<>();
        volatile long delayMicros;
        volatile boolean paused;
        volatile boolean closing;
        volatile long consumed;
        long reported;
        List<Object> lastAssignment;

        Worker(JsonNode spec) {
            this.spec = spec;
            spec.get("topics").forEach(topic -> topics.add(topic.asText()));
            properties.put("enable.metrics.push", "false");
            JsonNode given = spec.get("properties");
            given.fieldNames().forEachRemaining(key -> properties.put(key, given.get(key).asText()));
            properties.replace("partition.assignment.strategy", "cooperative-sticky",
                    CooperativeStickyAssignor.class.getName());
        }

        @Override
        public void run() {
            try {
                switch (spec.get("start").asText()) {
                    case "Share" -> share();
                    case "Streams" -> streams();
                    default -> consume();
                }
            } catch (Throwable failure) {
                emit("error", failure + " " + failure.getCause());
            }
            reportProgress();
            emit("closed", true);
        }

        void consume() {
            properties.putIfAbsent("allow.auto.create.topics", "false");
            var bytes = new ByteArrayDeserializer();
            try (var consumer = new KafkaConsumer<>(properties, bytes, bytes)) {
                if (spec.get("start").asText().equals("Assign")) {
                    var partitions = new ArrayList<TopicPartition>();
                    spec.get("partitions").forEach(p -> partitions.add(new TopicPartition(topics.get(0), p.asInt())));
                    consumer.assign(partitions);
                } else {
                    consumer.subscribe(topics, new ConsumerRebalanceListener() {
                        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
                            stalled.removeAll(partitions);
                        }

                        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                            if (paused) consumer.pause(partitions);
                            reportAssignment(consumer);
                        }
                    });
                }
                while (!closing) {
                    try {
                        pollOnce(consumer);
                    } catch (KafkaException failure) {
                        emit("error", failure.toString());
                        sleep(200_000);
                    }
                    reportProgress();
                }
            }
        }

        void pollOnce(KafkaConsumer<byte[], byte[]> consumer) {
            for (TopicPartition partition : consumer.assignment()) {
                if (paused || stalled.contains(partition)) consumer.pause(List.of(partition));
                else consumer.resume(List.of(partition));
            }
            var records = consumer.poll(POLL);
            // A KIP-848 member's epoch can rise with no callback.
            if (!"classic".equals(properties.getOrDefault("group.protocol", "classic")) || lastAssignment == null) {
                reportAssignment(consumer);
            }
            for (TopicPartition partition : records.partitions()) {
                for (var record : records.records(partition)) {
                    if (closing || chokesOn(partition, record.offset())) {
                        // Keeps the next commit from skipping what was not processed.
                        consumer.seek(partition, record.offset());
                        break;
                    }
                    process(partition, record.offset());
                }
            }
            if (!records.isEmpty() && spec.get("commit_each_poll").asBoolean()) consumer.commitSync();
        }

        boolean chokesOn(TopicPartition partition, long offset) {
            JsonNode poison = spec.get("poison");
            if (poison.isNull() || poison.get("partition").asInt() != partition.partition()
                    || poison.get("offset").asLong() != offset) {
                return false;
            }
            long hangMillis = poison.get("hang_ms").asLong();
            if (hangMillis == 0) stalled.add(partition);
            sleep(hangMillis * 1000);
            return true;
        }

        void share() {
            var bytes = new ByteArrayDeserializer();
            try (var consumer = new KafkaShareConsumer<>(properties, bytes, bytes)) {
                consumer.subscribe(topics);
                while (!closing) {
                    var records = consumer.poll(POLL);
                    records.forEach(r -> process(new TopicPartition(r.topic(), r.partition()), r.offset()));
                    if (!records.isEmpty()) consumer.commitSync();
                    reportProgress();
                }
            }
        }

        void streams() {
            properties.putIfAbsent("state.dir", System.getProperty("java.io.tmpdir") + "/" + spec.get("id"));
            var builder = new StreamsBuilder();
            builder.stream(topics, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                    .process(() -> new ContextualProcessor<byte[], byte[], Void, Void>() {
                        public void process(Record<byte[], byte[]> record) {
                            var source = context().recordMetadata().orElseThrow();
                            Worker.this.process(new TopicPartition(source.topic(), source.partition()), source.offset());
                        }
                    });
            try (var streams = new KafkaStreams(builder.build(), properties)) {
                streams.start();
                while (!closing) {
                    sleep(100_000);
                    reportProgress();
                }
            }
        }

        void process(TopicPartition partition, long offset) {
            if (seen.add(partition)) emit("first", List.of(partition.topic(), partition.partition(), offset));
            sleep(delayMicros);
            consumed++;
        }

        void reportAssignment(KafkaConsumer<?, ?> consumer) {
            ConsumerGroupMetadata group = consumer.groupMetadata();
            boolean joined = group.generationId() > 0;
            if (!joined && !consumer.subscription().isEmpty()) return;
            var owned = new HashSet<List<Object>>();
            consumer.assignment().forEach(p -> owned.add(List.of(p.topic(), p.partition())));
            List<Object> assignment = Arrays.asList(joined ? group.generationId() : null, group.memberId(), owned);
            if (!assignment.equals(lastAssignment)) emit("assigned", assignment);
            lastAssignment = assignment;
        }

        void reportProgress() {
            if (consumed != reported) emit("consumed", reported = consumed);
        }

        void sleep(long micros) {
            long end = System.nanoTime() + micros * 1000;
            for (long left; !closing && (left = end - System.nanoTime()) > 0; ) {
                LockSupport.parkNanos(Math.min(left, 100_000_000));
            }
        }

        void emit(String event, Object value) {
            System.out.println(JSON.valueToTree(Map.of("id", spec.get("id"), "event", event, "value", value)).toString());
        }
    }
}
