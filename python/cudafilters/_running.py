"""One call of a filter on whole arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._arrays import Destination, Kind, Traits, form_of, kind_of, type_name
from ._job import SAMPLE_BYTES, Job, Options, axes_of, warn_if_planar
from ._library import WAIT, parameters_of
from ._natures import Nature
from ._recent import kept
from ._windows import GAUSSIAN, MEAN, RANK, axis_of, filter_array, samples_in, window_of

Boxes = Sequence[Sequence[float]] | None


def read(arrays: tuple[Any, ...]) -> tuple[Kind, tuple[Traits, ...], list[int], object]:
    kind = kind_of(arrays[0].__class__)
    if len(arrays) == 1:
        own, address, held = kind.read(arrays[0])
        return kind, (own,), [address], held
    if type(kind_of(arrays[1].__class__)) is not type(kind):
        raise TypeError(
            f"Both views must be of one kind, not {' and '.join(type(a).__name__ for a in arrays)}."
        )
    traits, addresses, both = zip(*map(kind.read, arrays), strict=True)
    return kind, traits, list(addresses), both


def run(
    nature: Nature,
    arrays: tuple[Any, ...],
    options: Options,
    given: Mapping[str, Any],
    out: Any,
    boxes: Boxes = None,
) -> Any:
    kind, traits, addresses, _held = read(arrays)
    if type_name(traits[0][0]) not in SAMPLE_BYTES:
        return run_on_other_type(nature, arrays, options, given, out, boxes)
    job = kept((nature.name, traits, options), lambda: Job(nature, traits, options))
    parameters = given
    if nature.defaults_to_time and "T" not in job.axes and given.get("frames") is None:
        parameters = {**given, "frames": 1}
    if parameters != job.parameters:
        job.configure(parameters)
    if nature.takes_boxes:
        job.set_boxes(boxes)
    gpu = job.form.gpu
    stream = WAIT if gpu is None else kind.stream(gpu)
    if out is None or job.makes_points:
        make = kind.make_like if job.output_is_like_input else kind.make
        made, address = make(arrays[0], job.shape, job.type)
        job.apply([*addresses, address], stream)
        return copied_to(out, kind, job.finish(kind, arrays[0], made))
    to = Destination(kind, arrays[0], job.shape, job.type, gpu, out)
    for own, address in zip(traits, addresses, strict=True):
        to.keep_clear_of(form_of(own), address)
    job.apply([*addresses, to.address()], stream)
    return to.deliver(job.finish(kind, arrays[0], to.made))


def copied_to(out: Any, kind: Kind, result: Any) -> Any:
    if out is None:
        return result
    form = form_of(kind.read(result)[0])
    return Destination(kind, result, form.shape, form.type, form.gpu, out).deliver(result)


def run_on_other_type(
    nature: Nature,
    arrays: tuple[Any, ...],
    options: Options,
    given: Mapping[str, Any],
    out: Any,
    boxes: Boxes,
) -> Any:
    """A plain window in space is exact in any type. Otherwise floats go through float32."""
    kind = kind_of(arrays[0].__class__)
    form = form_of(kind.read(arrays[0])[0])
    axes = axes_of(form, options[0])
    if (
        nature.treats_channels_alone
        and "T" not in axes
        and given.keys() <= {"radius", "sigma", "percentile"}
    ):
        nature.open("cpu").set_all(given)
        table = parameters_of(nature.name)
        own: dict[str, Any] = {
            key: p.default if given.get(key) is None else given[key] for key, p in table.items()
        }
        warn_if_planar(form, options[0])
        sigma = own.get("sigma", -1)
        radius = int(4 * sigma + 0.5) if sigma >= 0 else int(own["radius"])
        box = [axis_of(axes.index(axis), 2 * radius + 1, sigma=sigma) for axis in "HW"]
        operation = RANK if "percentile" in own else GAUSSIAN if sigma > 0 else MEAN
        rank = int(own.get("percentile", 0)) * (samples_in(box) - 1) // 100
        return filter_array(arrays[0], window_of(operation, box, rank), out, options[1])
    is_exact = "percentile" in parameters_of(nature.name)
    if "float" not in form.type or (is_exact and form.type == "float64"):
        raise TypeError(
            f"For this, samples must be uint8, uint16 or float32, not {form.type}. "
            "cudafilters.ndimage takes every type."
        )
    result = run(
        nature, tuple(kind.converted(a, "float32") for a in arrays), options, given, None, boxes
    )
    return copied_to(out, kind, result if nature.makes_maps else kind.converted(result, form.type))
