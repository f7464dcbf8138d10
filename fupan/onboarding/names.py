"""What a column's name says about it, in English and Chinese, and for the commonest words in German."""

import re
from dataclasses import dataclass
from functools import cache

HAN = re.compile(r"[\u4e00-\u9fff]")
_BRACKETED = re.compile(r"[(\[（【].*?[)\]）】]")


@cache
def words(name: str) -> tuple[str, ...]:
    """`orderID`, `Order Id` and `order_id (new)` alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _BRACKETED.sub(" ", name))
    return tuple(re.findall(r"[\u4e00-\u9fff]+|[^\W\d_\u4e00-\u9fff]+|[%#]", spaced.casefold())) or (name.casefold(),)


def singular(name: str) -> str:
    plain = re.sub(r"^(dim|fct|fact|stg|t)_|[表]$", "", "_".join(words(name)))
    return re.sub(r"(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", re.sub(r"ies$", "y", plain))


@dataclass(frozen=True)
class Sense:
    """A meaning, by the English words that carry it anywhere or only in last place, and by a Chinese pattern."""

    anywhere: str = ""
    last: str = ""
    chinese: str = "$^"
    endings: str = ""
    """German runs words together, and the last one decides."""

    def __call__(self, name: str) -> bool:
        said = words(name)
        return (
            not set(said).isdisjoint(self.anywhere.split())
            or said[-1] in self.last.split()
            or said[-1].endswith(tuple(self.endings.split()))
            or bool(re.search(self.chinese, "".join(said)))
        )


IDENTIFIER = Sense(
    "uuid guid zipcode postcode postal plz",
    "id key code cd no nr nbr number # sku zip phone mobile tel telephone fax msisdn ean upc gtin isbn imei ssn mrn "
    "pin ref reference barcode serial index idx seq iban fips pk fk sk hash token ip port unnamed",
    "号$|码$|编号|邮编|手机$|电话$|身份证|联系方式",
    "nummer nr leitzahl kennung numero número numéro codigo código",
)
CODE = Sense("version", "ver release build code id sku", "版本|编码$|代码$|编号$")
"""These name something even if they have a decimal point."""
PERSONAL = Sense(
    "phone telephone email mail ssn passport password token address street ip iban msisdn",
    "mobile tel",
    "手机号|手机$|电话|邮箱|身份证|地址|姓名|密码|联系方式",
)
PERSON = Sense(
    "user userid uid customer client member buyer visitor driver patient session device account player student",
    chinese="用户|客户|会员|买家|司机|患者|设备|访客|顾客",
    endings="kunde kundennummer kundennr",
)
PROSE = Sense(
    "",
    "comment comments note notes remark remarks description desc memo message text feedback review body url",
    "备注|描述|说明|评论$|留言|内容$|详情",
)
COORDINATE = Sense("lat lon lng latitude longitude", "long", "经度|纬度")
CALENDAR = Sense(
    "",
    "year yr jahr monat month quarter week day weekday dow hour minute yearmonth",
    "^(年|月|日|周|小时|星期)$|年份|年度$|月份|季度$|周次|年月$",
)
CATEGORY = Sense(
    "",
    "status state type kind category class level tier grade priority severity group segment channel region zone "
    "district area store shop branch site warehouse dept department line route floor version gender sex variant "
    "cohort plan stage season mode method source platform city country rank product vendor station flight room "
    "ward triage acuity server",
    "(状态|类型|类别|等级|级别|分类|渠道|区域|门店|性别|楼层|版本|分组|排名|优先级|城市|仓库|部门)$",
)
TOTAL = Sense(
    "total sum subtotal",
    "amount amt count cnt qty quantity revenue sales gmv cost spend volume units orders",
    "总|合计|(额|数|量|次|费|收入|成本|利润)$",
)
QUANTITY = Sense(
    "amount amt count cnt qty quantity revenue sales gmv cost spend volume units orders fee fare profit income salary "
    "value views clicks impressions visits users bytes weight distance tax tip budget balance items population paid",
    chinese="额|数|量|费|收入|成本|利润|里程|距离",
)
RATE = Sense(
    "rate ratio pct percent percentage share % ctr cvr probability utilization occupancy",
    "",
    "率|占比|比例|百分比",
    "anteil prozent",
)
ALWAYS_MEAN = Sense("avg average mean median per", "", "均|单价|单位成本|指数|分数|系数|温度")
MEAN = Sense(
    "price score rating stars nps csat satisfaction duration latency delay wait elapsed temp temperature humidity "
    "humid pressure speed age tenure aov arpu cpc cpm cpa roi roas visibility bmi aqi celsius fahrenheit fps rtt",
    "s sec secs seconds ms millis min mins minutes time hours hrs days index",
    "价$|价格|评分|得分|星级|满意度|时长|耗时|用时|延迟|延误|时效|时间|气温|湿度|速度|风速|气压|年龄|秒|分钟|天数",
    "preis dauer bewertung temperatur",
)
LEVEL = Sense(
    "mrr arr dau wau mau active balance inventory stock headcount subscribers followers backlog outstanding",
    chinese="库存|余额|结存|存量|在职|在册|活跃|日活|月活|粉丝数",
)
"""What there is at a time, and not what happened during it."""
MOVEMENT = Sense(
    "new net added lost change churned churn expansion contraction gained sold sales received in out minutes hours",
    chinese="新增|净增|增量|减少|变动|变化|流失|入库|出库|销售|销量|消耗|支付|充值",
)
ROW_NUMBER = Sense("unnamed", "index idx # row", "^(序号|行号)$")
LASTING = Sense("duration response wait elapsed run load lead cycle latency", "", "时长|耗时|用时|响应|等待")
DISCOUNT = Sense("discount margin", "", "折扣")
FLAG = Sense("is has was flag", "", "是否")
STATUS = Sense("status", "", "状态")
OUTCOME = Sense(
    "cancelled canceled cancel refunded refund returned churned churn converted failed error success late delayed "
    "clicked fraud resolved completed bounced defective readmitted",
    chinese="取消|退款|退货|流失|转化|失败|成功|超时|完成|投诉",
    endings="storniert retourniert",
)
BURDEN = Sense(
    "cancelled canceled cancel refunded refund churned churn failed errors late delay latency wait cost complaints",
    chinese="取消|退款|退货|流失|失败|超时|投诉|延迟|延误|成本",
)
GAIN = Sense(
    "revenue sales gmv profit orders converted conversion rating", chinese="收入|销售额|利润|交易额|订单|转化|评分"
)
TIME = Sense(
    "date time datetime timestamp ts dt ds epoch datekey",
    "at on day month created period",
    "时间|日期|日$|月份|年月",
    "datum",
)
PARTITION = Sense("partition part", "dt ds pt", "分区")
EVENT_TIME = Sense(
    "created create order ordered event occurred placed transaction txn sale sold purchase start started pickup "
    "request requested opened invoice visit observed stat biz",
    chinese="下单|创建|交易|发生|订单|销售|统计|业务|开始",
)
LATER_TIME = Sense(
    "updated update modified loaded load etl ingested inserted synced exported export ship shipped shipping delivered "
    "delivery closed resolved end ended finished completed cancelled canceled refunded due dropoff last signup "
    "registered registration joined processed",
    chinese="更新|修改|同步|导出|入库|发货|送达|签收|完成|结束|取消|退款|注册|截止",
)
NO_EVENT = Sense(
    "birth birthday birthdate dob born expiry expires expiration valid founded", "", "出生|生日|到期|有效期"
)

_UNITS = {
    **{unit: unit for unit in ("ms", "km", "kg", "mm", "cm", "mph", "bytes")},
    **{unit: unit.upper() for unit in ("usd", "cny", "eur", "gbp", "jpy")},
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("mins", "minutes"), "min"),
    "hours": "h",
    "days": "days",
    "miles": "mi",
    "rmb": "CNY",
    "yuan": "CNY",
    "kwh": "kWh",
}
DURATIONS = ("ms", "s", "min", "h", "days", "秒", "分钟", "小时", "天")


def unit_in(name: str) -> str | None:
    """`金额(元)` and `wait_s` state their units."""
    stated = _BRACKETED.search(name)
    inside = stated[0][1:-1].strip() if stated else ""
    if re.fullmatch(r"[万千]?(元|美元|件|单|人|次|个|吨|米|克)|秒|分钟|小时|天|公里|公斤|[$€£¥%℃]|°[CF]|min", inside):
        return inside
    return _UNITS.get(inside.casefold()) or _UNITS.get(words(name)[-1])


def without_unit(name: str) -> str | None:
    """`金额` for `金额(元)`."""
    stated = _BRACKETED.search(name)
    return name[: stated.start()].strip() if stated and stated.end() == len(name) and unit_in(stated[0]) else None


def is_identifier(name: str) -> bool:
    last = words(name)[-1]
    run_together = re.fullmatch(r"\w+id|\w+code|\w{4,}(key|no)", last) and not re.search(
        r"(paid|valid|bid|grid|liquid|humid|void|rapid|acid|solid|fluid|hybrid|covid|^mid|^aid)$", last
    )
    return IDENTIFIER(name) or bool(run_together)


def unclaimed(taken: set[str], *choices: str) -> str:
    """The first choice that is free in any letter case, or else the last with a number. It is taken from now on."""
    numbered = (f"{choices[-1]}_{number}" for number in range(2, len(taken) + 3))
    name = next(each for each in (*choices, *numbered) if each.casefold() not in taken)
    taken.add(name.casefold())
    return name
