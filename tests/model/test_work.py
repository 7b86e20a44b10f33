import threading

from threadpoolctl import threadpool_info

from slide_sequencer.model import Work


def test_overlapping_work_leaves_the_threads_of_blas_as_they_were(threaded):
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        Work().map("", lambda _: first_in.set() or second_in.wait(), [0])
        first_out.set()

    before = [library["num_threads"] for library in threadpool_info()]
    thread = threading.Thread(target=first)
    thread.start()
    first_in.wait()
    Work().map("", lambda _: second_in.set() or first_out.wait(), [0])
    thread.join()
    assert [library["num_threads"] for library in threadpool_info()] == before
