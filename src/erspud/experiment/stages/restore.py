"""Denoise, inpaint or compress a photograph."""

from erspud.experiment.stages import Application, Cost, Job, Variables
from erspud.experiment.stages._photographs import STORED_SIDE, grey_levels, scalars
from erspud.model.seeds import stream


class Restore(Application):
    file, reads = "restoration", ("dictionary",)

    def folder(self) -> str:
        return self.task.folder if "photograph" in self.task.parameters else ""

    def cost(self) -> Cost:
        return Cost(0.2, 500, 70_000)

    def run(self, job: Job) -> Variables:
        from erspud.applications.photographs import crop
        from erspud.applications.restoration import TASKS, psnr

        given = self.task.parameters
        clean = crop(given["photograph"], given["size"])
        # The damage does not depend on the dictionary, so all of them repair the same picture.
        rng = stream(given["seed"], 0, *(given[key] for key in ("photograph", "task", "level")))
        damaged, restored = TASKS[given["task"]](job.inputs["dictionary"]["A"], clean, given["level"], rng)
        margin = max(given["size"] - STORED_SIDE, 0) // 2
        middle = (slice(margin, margin + STORED_SIDE),) * 2
        pictures = {"clean": clean, "damaged": damaged, "restored": restored}
        shown: Variables = {name: (("y", "x"), grey_levels(each[middle])) for name, each in pictures.items()}
        return scalars(psnr=psnr(restored, clean)) | shown
