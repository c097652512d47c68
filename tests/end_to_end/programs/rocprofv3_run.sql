-- A run written by hand after rocprofv3's source, with only the columns that Luge reads. No AMD device made it.
-- UUID, PID and RANK are to be replaced.
CREATE TABLE rocpd_metadataUUID (tag, value);
INSERT INTO rocpd_metadataUUID VALUES ('schema_version', '3'), ('uuid', 'UUID');
CREATE TABLE rocpd_stringUUID (id, string);
INSERT INTO rocpd_stringUUID VALUES
    (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'), (3, 'KERNEL_DISPATCH'), (4, 'MEMORY_COPY'),
    (5, 'hipLaunchKernel'), (6, 'hipMemcpy'), (7, 'roctxThreadRangeA'), (8, 'roctxProcessRangeA'),
    (9, 'MEMORY_COPY_DEVICE_TO_HOST');
CREATE TABLE rocpd_info_nodeUUID (id, hostname);
INSERT INTO rocpd_info_nodeUUID VALUES (1, 'node01');
CREATE TABLE rocpd_info_processUUID (id, ppid, pid, command, environment, extdata);
INSERT INTO rocpd_info_processUUID VALUES
    (PID, 1, PID, './app --password hunter2', '{"OMPI_COMM_WORLD_RANK": "RANK", "OMPI_COMM_WORLD_SIZE": "2"}', '{}');
CREATE TABLE rocpd_info_threadUUID (id, tid, name);
INSERT INTO rocpd_info_threadUUID VALUES (PID, PID, NULL);
CREATE TABLE rocpd_info_agentUUID (id, type, type_index);
INSERT INTO rocpd_info_agentUUID VALUES (0, 'CPU', 0), (5, 'GPU', 3);
CREATE TABLE rocpd_info_streamUUID (id, name);
INSERT INTO rocpd_info_streamUUID VALUES (0, 'Default Stream');
CREATE TABLE rocpd_info_kernel_symbolUUID (id, kernel_name, display_name, sgpr_count, arch_vgpr_count, accum_vgpr_count);
INSERT INTO rocpd_info_kernel_symbolUUID VALUES (7, '_Z5scalePf.kd', 'scale(float*)', 16, 8, 4);
CREATE TABLE rocpd_eventUUID (id, category_id, stack_id, extdata);
INSERT INTO rocpd_eventUUID VALUES
    (1, 1, 2, '{}'), (2, 1, 4, '{}'), (3, 2, 1, '{"message": "step"}'), (4, 2, 3, '{"message": "epoch"}'),
    (5, 2, 5, '{"message": "done"}'), (6, 3, 2, '{}'), (7, 4, 4, '{}'), (8, 3, 2, 'not JSON');
CREATE TABLE rocpd_argUUID (event_id, position, type, name, value);
INSERT INTO rocpd_argUUID VALUES (2, 1, 'unsigned long', 'sizeBytes', '4096'), (2, 0, 'void*', 'dst', '0x1000');
CREATE TABLE rocpd_regionUUID (id, pid, tid, start, "end", name_id, event_id);
INSERT INTO rocpd_regionUUID VALUES
    (2, PID, PID, 9000100, 9000200, 5, 1), (4, PID, PID, 9000300, 9000900, 6, 2),
    (1, PID, PID, 9000000, 9001000, 7, 3), (3, PID, PID, 9000250, 9001500, 8, 4);
CREATE TABLE rocpd_trackUUID (id, pid, tid, name_id);
INSERT INTO rocpd_trackUUID VALUES (1, PID, PID, 2);
CREATE TABLE rocpd_sampleUUID (id, track_id, timestamp, event_id);
INSERT INTO rocpd_sampleUUID VALUES (5, 1, 9000950, 5);
CREATE TABLE rocpd_kernel_dispatchUUID (
    pid, tid, agent_id, kernel_id, queue_id, stream_id, start, "end", private_segment_size, group_segment_size,
    workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, event_id);
INSERT INTO rocpd_kernel_dispatchUUID VALUES
    (PID, PID, 5, 7, 2, 0, 9000400, 9000600, 12, 512, 64, 1, 1, 1024, 2, 1, 8),
    (PID, PID, 5, 7, 2, 0, 9000220, 9000500, 12, 512, 64, 1, 1, 1024, 2, 1, 6);
CREATE TABLE rocpd_memory_copyUUID (pid, tid, start, "end", name_id, dst_agent_id, src_agent_id, size, stream_id, event_id);
INSERT INTO rocpd_memory_copyUUID VALUES (PID, PID, 9000650, 9000850, 9, 0, 5, 4096, 0, 7);
CREATE TABLE rocpd_pmc_eventUUID (event_id);
INSERT INTO rocpd_pmc_eventUUID VALUES (6);
CREATE TABLE rocpd_memory_allocateUUID (id);
