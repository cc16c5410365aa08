from xmsearch.execution import worker


def test_a_process_that_has_loaded_cuda_takes_no_other_gpu(monkeypatch):
    monkeypatch.setattr(worker, "_state", lambda state=worker._State(): state)  # noqa: B008

    def bound(devices, *, loaded):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
        monkeypatch.setattr(worker, "_cuda_loaded", lambda: loaded)
        with worker._reserved_gpus(1):
            return worker._bound_to_other_gpus()

    assert not bound("2", loaded=False) and not bound("0,1", loaded=False) and not bound("1,0", loaded=True)
    assert bound("2", loaded=True) and not bound("0,1", loaded=True)
