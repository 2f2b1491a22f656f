"""The cases of the papers that gabp's methods come from, each with its data and its job."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    title_zh: str
    description: str
    description_zh: str
    credit: str
    credit_zh: str
    filename: str
    job: dict[str, Any]  # a job request without its dataset
    paper_overrides: dict[str, Any] = field(default_factory=dict)  # where the paper differs from `job`

    def data(self) -> bytes:
        return files(__name__).joinpath(self.filename).read_bytes()

    @property
    def paper_job(self) -> dict[str, Any]:
        """The job at the paper's full settings."""
        return {**self.job, "overrides": {**self.job.get("overrides", {}), **self.paper_overrides}}


_EXAMPLES = (
    Example(
        name="fuel",
        title="Fuel volume (simulated)",
        title_zh="加油量（仿真数据）",
        description="Litres put into a bus's tank, from the level and temperature before and after. "
        "100 rows train and 20 test, with the improved adaptive GA.",
        description_zh="由加油前后的油位和油温计算公交车的加油量。100 条用于训练，20 条用于测试，"
        "采用改进的自适应遗传算法。",
        credit="Simulated: a cylindrical tank with noisy sensors. The case follows Wu Chen and Wang Hejie "
        "(2016), whose data are not public.",
        credit_zh="仿真数据：带传感器噪声的卧式圆柱油箱。案例参照吴陈、王和杰（2016），原文数据未公开。",
        filename="fuel-simulated.csv",
        job={"target": "volume_l", "method": "iaga-bp", "split": {"last": 20}, "seed": 1},
    ),
    Example(
        name="rainfall",
        title="Annual rainfall of northern Australia",
        title_zh="澳大利亚北部年降雨量",
        description="A forecast from the series' own past, 1900 to 2021, with the last five years held out. "
        "One GA chooses the window and the network, and a second the starting weights.",
        description_zh="仅用 1900 至 2021 年的历史序列预测降雨量，最后五年用于测试。"
        "第一级遗传算法选择窗口和网络结构，第二级优化初始权值。",
        credit="Data: Australian Bureau of Meteorology, as northRain of bomregions2021 in the R package "
        "DAAG. The case follows Sun Cheng and Liu Quanjin, whose Anqing series is not public.",
        credit_zh="数据：澳大利亚气象局，取自 R 包 DAAG 中 bomregions2021 的 northRain。"
        "案例参照孙承、刘全金，原文的安庆梅雨量数据未公开。",
        filename="rainfall.csv",
        job={
            "target": "rain_mm",
            "task": "forecast",
            "time_column": "year",
            "method": "two-stage-ga-bp",
            "split": {"last": 5},
            "seed": 1,
        },
        paper_overrides={
            "hyper_search": {"generations": 1000, "epochs": 3000, "stop": None},
            "weight_search": {"stop": None},
        },
    ),
    Example(
        name="gearbox",
        title="Gearbox faults",
        title_zh="齿轮箱故障诊断",
        description="No fault, a root crack or a broken tooth, from 15 vibration features. Nine rows train a "
        "15-31-3 network and three test it; a Gray-coded GA trains 1,940 networks on the way.",
        description_zh="由 15 个振动特征判断无故障、齿根裂纹或断齿。9 个样本训练 15-31-3 网络，"
        "3 个样本用于测试；格雷码遗传算法共训练 1940 个网络。",
        credit="Data: the tractor gearbox table of the article 基于遗传算法的BP神经网络优化算法, as printed.",
        credit_zh="数据：《基于遗传算法的BP神经网络优化算法》中的拖拉机齿轮箱样本，与原文一致。",
        filename="gearbox.csv",
        job={"target": "state", "method": "binary-ga-bp", "split": {"last": 3}, "seed": 1},
    ),
    Example(
        name="uav-cost",
        title="Price of an unmanned aircraft",
        title_zh="无人机成本估算",
        description="A 6-7-1 network learns the price from six aircraft, each left out in turn to measure "
        "the error. Two more have no price and can be predicted; both lie far outside the training range.",
        description_zh="用 6-7-1 网络从六架无人机学习整机价格，以留一法估计误差。"
        "另有两架没有价格，可供预测，二者都远超训练数据的范围。",
        credit="Data: Li Yanjun, BP神经网络在无人机成本估算中的应用. The names of the six features are lost.",
        credit_zh="数据：李燕军《BP神经网络在无人机成本估算中的应用》，六项性能指标的名称已缺失。",
        filename="uav-cost.csv",
        job={"target": "price", "method": "bp", "seed": 1, "overrides": {"network": {"hidden": [7]}}},
        paper_overrides={"trainer": {"bayesian": False, "epochs": 1000}},
    ),
    Example(
        name="milling",
        title="Roughness in high-speed milling (simulated)",
        title_zh="高速铣削表面粗糙度（仿真数据）",
        description="Surface roughness from five cutting settings, in a design of 16 runs. Runs 5 and 10 "
        "test, and a GA chooses the learning rate.",
        description_zh="由五个切削参数预测表面粗糙度，共 16 组正交试验。第 5 组和第 10 组用于测试，"
        "学习率由遗传算法选定。",
        credit="Simulated: the scallops of a ball-end cutter, an invented tearing term and noise. The case "
        "follows Qi Xiang and Zhang Xinguang, whose table was not available.",
        credit_zh="仿真数据：球头铣刀残留高度、虚构的撕裂项和噪声。案例参照祁翔、张心光，未能获得原文数据。",
        filename="milling-simulated.csv",
        job={
            "target": "ra_um",
            "method": "rate-ga-bp",
            "split": {"test_rows": [4, 9]},
            "seed": 1,
            # The paper gives no size. Two units have 15 weights, for 14 training rows.
            "overrides": {"network": {"hidden": [2]}},
        },
    ),
)

EXAMPLES: dict[str, Example] = {example.name: example for example in _EXAMPLES}
