import psutil
import pyarrow as pa

from tests.shortcuts import bank_model


def test_compressed_arrow_is_never_unpacked_by_the_server_process(start_server):
    """It may unpack to any size. A process that has read Arrow has the library mapped."""
    server = start_server()
    model = bank_model(server.client, coefficients={"x": 1})
    table = pa.table({"x": [0.0] * 1000})
    for compression in ("lz4", "zstd"):
        body, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression=compression)
        with pa.ipc.new_stream(body, table.schema, options=options) as writer:
            writer.write_table(table)
        path = f"/v1/models/{model}/score/batch"
        server.client.post(path, content=body.getvalue().to_pybytes()).raise_for_status()

    def has_arrow(process):
        return any("libarrow" in mapped.path for mapped in process.memory_maps())

    assert any(map(has_arrow, server.children()))
    assert not has_arrow(psutil.Process(server.process.pid))
