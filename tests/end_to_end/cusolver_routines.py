"""The arguments of cuSOLVER's dense routines, after the handle, for cusolver_answers.py.

A capital starts the name of a buffer on the device, "t" before it gives its type, and "*" an array of pointers to two
of them. "&" marks a result on the host, "~" vectors whose signs are free, and "!" what is left undefined.
"""

COMPLEX_NAMES = {"or": "un", "sy": "he"}
USUAL = {"type": "D", "ld": 8, "m": 6, "n": 5, "k": 3, "nrhs": 2, "batch": 2, "uplo": 0, "side": 0, "trans": 0}
USUAL |= {"diag": 0, "jobz": 1, "itype": 1, "range": 1002, "vl": -0.5, "vu": 1, "il": 2, "iu": 4, "econ": 0}


class Routine:
    def __init__(self, words, sizing=None, **usual):
        """Unless `sizing` says otherwise, the bufferSize call has its results in place of the workspace."""
        self.marks = {word.lstrip("~!*"): word[0] for word in words.split() if word[0] in "~!"}
        self.words, self.usual = [word.lstrip("~!") for word in words.split()], usual
        if sizing is None and "work" in self.words:
            result = "sizes" if "host" in self.words else "size"
            dropped = ("lwork", "host", "info", "&norm")
            sizing = " ".join(result if word == "work" else word for word in self.words if word not in dropped)
        self.sizing = sizing.split() if sizing else None


LEGACY, GENERIC = "work lwork info", "tCompute work lwork host info"
RANGE = "vl vu il iu &meig"
ROUTINES = {
    "potrf": Routine(f"uplo n A lda {LEGACY}", A="positive"),
    "potrs": Routine("uplo n nrhs A lda B ldb info", A="positive"),
    "potri": Routine(f"uplo n A lda {LEGACY}", A="positive"),
    "lauum": Routine(f"uplo n A lda {LEGACY}", A="positive"),
    "potrfBatched": Routine("uplo n *A lda info batch", A="positive"),
    "potrsBatched": Routine("uplo n nrhs !*A lda *B ldb info batch", A="positive", nrhs=1),
    "getrf": Routine("m n A lda work ipiv info", "m n A lda size", ipiv="unset"),
    "getrs": Routine("trans n nrhs A lda ipiv B ldb info", A="positive", ipiv="rows"),
    "laswp": Routine("n A lda k1 k2 ipiv incx", k1=1, k2=3, incx=1, ipiv="rows"),
    "sytrf": Routine(f"uplo n A lda ipiv {LEGACY}", "n A lda size", ipiv="unset"),
    "geqrf": Routine(f"m n A lda Tau {LEGACY}", "m n A lda size"),
    "orgqr": Routine(f"m n k A lda Tau {LEGACY}"),
    "ormqr": Routine(f"side trans m n k A lda Tau C ldc {LEGACY}"),
    "gebrd": Routine(f"m n A lda D E Tauq Taup {LEGACY}", "m n size"),
    "orgbr": Routine(f"side m n k A lda Tau {LEGACY}", m=5, k=5),
    "sytrd": Routine(f"uplo n A lda D E Tau {LEGACY}", A="positive"),
    "orgtr": Routine(f"uplo n A lda Tau {LEGACY}", ld=5),
    "ormtr": Routine(f"side uplo trans m n A lda Tau C ldc {LEGACY}"),
    "gesvd": Routine("jobu jobvt m n !A lda S ~U ldu ~V ldv work lwork !rwork info", "m n size", jobu="S", jobvt="S"),
    "gesvdj": Routine(f"jobz econ m n !A lda S ~U ldu ~V ldv {LEGACY} gesvdj"),
    "gesvdjBatched": Routine(f"jobz m n !A lda S ~U ldu ~V ldv {LEGACY} gesvdj batch"),
    "gesvdaStridedBatched": Routine(
        f"jobz k m n A lda stridea S strides ~U ldu strideu ~V ldv stridev {LEGACY} &norm batch"
    ),
    "syevd": Routine(f"jobz uplo n ~A lda W {LEGACY}"),
    "syevdx": Routine(f"jobz range uplo n ~A lda {RANGE} W {LEGACY}"),
    "syevj": Routine(f"jobz uplo n ~A lda W {LEGACY} syevj"),
    "syevjBatched": Routine(f"jobz uplo n ~A lda W {LEGACY} syevj batch"),
    "sygvd": Routine(f"itype jobz uplo n ~A lda B ldb W {LEGACY}", B="positive"),
    "sygvdx": Routine(f"itype jobz range uplo n ~A lda B ldb {RANGE} W {LEGACY}", B="positive"),
    "sygvj": Routine(f"itype jobz uplo n ~A lda B ldb W {LEGACY} syevj", B="positive"),
    "?gesv": Routine(
        "n nrhs A lda ipiv B ldb X ldx work lwork &iterations info",
        "n nrhs A lda ipiv B ldb X ldx work size",
        A="positive",
        ipiv="unset",
    ),
    "?gels": Routine(
        "m n nrhs !A lda B ldb X ldx work lwork &iterations info", "m n nrhs A lda B ldb X ldx work size", A="positive"
    ),
    "Xpotrf": Routine(f"params uplo n tA A lda {GENERIC}", A="positive"),
    "Xpotrs": Routine("params uplo n nrhs tA A lda tB B ldb info", A="positive"),
    "Xtrtri": Routine("uplo diag n tA A lda work lwork host info", A="positive"),
    "Xgetrf": Routine(f"params m n tA A lda ipiv {GENERIC}", "params m n tA A lda tCompute sizes", ipiv="unset"),
    "Xgetrs": Routine("params trans n nrhs tA A lda ipiv tB B ldb info", A="positive", ipiv="rows"),
    "Xsytrs": Routine("uplo n nrhs tA A lda ipiv tB B ldb work lwork host info", ipiv="lower"),
    "Xgeqrf": Routine(f"params m n tA A lda tTau Tau {GENERIC}"),
    "Xlarft": Routine(
        "params direct storev n k tV V ldv tTau Tau tT T ldt tCompute work lwork host", direct=0, storev=0
    ),
    "Xsyevd": Routine(f"params jobz uplo n tA ~A lda tW W {GENERIC}"),
    "XsyevBatched": Routine(f"params jobz uplo n tA ~A lda tW W {GENERIC} batch"),
    "Xsyevdx": Routine(f"params jobz range uplo n tA ~A lda {RANGE} tW W {GENERIC}"),
    "Xgeev": Routine(f"params jobvl jobz n tA !A lda tW W tU ~U ldu tV ~V ldv {GENERIC}", jobvl=0),
    "Xgesvd": Routine(f"params jobu jobvt m n tA !A lda tS S tU ~U ldu tV ~V ldv {GENERIC}", jobu="S", jobvt="S"),
    "Xgesvdp": Routine(f"params jobz econ m n tA !A lda tS S tU ~U ldu tV ~V ldv {GENERIC} &norm"),
    "Xgesvdr": Routine(
        f"params jobu jobvt m n k p niters tA !A lda tS S tU ~U ldu tV ~V ldv {GENERIC}",
        **{"jobu": "S", "jobvt": "S", "p": 2, "niters": 2},
    ),
}
REFINED = {".SolverMainPrecision": 1203, ".SolverLowestPrecision": 1204, ".RefinementSolver": 1102, "A": "positive"}
for name, sizes in (("IRSXgesv", "n nrhs"), ("IRSXgels", "m n nrhs")):
    arguments = f"irs infos {sizes} !A lda B ldb X ldx work lwork &iterations info"
    ROUTINES[name] = Routine(arguments, f"irs {sizes} size", **REFINED)
