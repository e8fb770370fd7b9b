import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.server.log.remote.storage.*;

/** Tiered storage in a directory. Any read of records leaves a file named `read` there. */
public class DirectoryStorage implements RemoteStorageManager {
    Path directory;

    public void configure(Map<String, ?> configs) {
        directory = Path.of(configs.get("directory").toString());
    }

    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
            RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        try {
            Files.copy(data.logSegment(), file(segment, "records"));
            Files.copy(data.offsetIndex(), file(segment, IndexType.OFFSET));
            Files.copy(data.timeIndex(), file(segment, IndexType.TIMESTAMP));
            return Optional.empty();
        } catch (IOException failure) {
            throw new RemoteStorageException(failure);
        }
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
        try {
            Files.write(directory.resolve("read"), new byte[0]);
            var records = Files.newInputStream(file(segment, "records"));
            records.skipNBytes(start);
            return records;
        } catch (IOException failure) {
            throw new RemoteStorageException(failure);
        }
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end)
            throws RemoteStorageException {
        return fetchLogSegment(segment, start);
    }

    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        try {
            return Files.newInputStream(file(segment, type));
        } catch (IOException failure) {
            throw new RemoteResourceNotFoundException(failure);
        }
    }

    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    public void close() {}

    Path file(RemoteLogSegmentMetadata segment, Object part) {
        return directory.resolve(segment.remoteLogSegmentId().id() + "." + part);
    }
}
