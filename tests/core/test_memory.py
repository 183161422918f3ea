import gc
import weakref

from benchmarks.swaps import LOADED, write_version


def test_a_removed_mod_is_collected(rig):
    rig.start("class Guard:\n    def Run(self): «1|2»", frames=70)
    cls = weakref.ref(type(rig.swap()))
    rig.play(70), rig.host.detach(1)
    del rig.handle
    (rig.folder / "guard.py").unlink()
    rig.host.reload(), rig.play(70)
    gc.collect()
    assert cls() is None


def test_old_generations_are_collected(rig):
    """`python -m benchmarks.swaps` does the same 2,000 times, and weighs the process."""
    rig.write(LOADED)
    host = rig.open()
    guards = [host.attach(owner, "guard").instance for owner in range(5)]
    classes, counts = [], []
    for number in range(60):
        write_version(rig.folder / "guard.py", LOADED, number)
        host.reload(), host.tick(0.1)
        host.swaps.clear()
        classes.append(weakref.ref(type(guards[0])))
        if number % 20 == 19:
            gc.collect(), gc.collect()
            counts.append(len(gc.get_objects()) - len(classes))
    assert not rig.faults
    assert [callback() for callback in rig.held] == [59] * 5
    assert sum(cls() is not None for cls in classes) == 1
    assert counts[2] - counts[1] < 20
