# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] 您的 { $brand } 收据
       *[other] 您的 { $brand } 收据（{ $number }）
    }
    .heading = 您的收据
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] 您的 { $brand } 账单现已结清
       *[charged] 您的 { $brand } 账单现已付清
    }
    .heading = { $variant ->
        [credit_note] 您的账单现已结清
       *[charged] 您的账单现已付清
    }
    .body =
        { settled }
        您可以忽略我们此前就此账单发送的邮件。收据见下方。

settled = { $variant ->
    [credit] 您的账户余额已全额抵扣此账单，因此无需付款。
    [credit_note] 我们已冲销此账单的金额，因此无需付款。
    [to_balance] 我们已将 { $amount } 计入您的账户余额，该金额将用于抵扣您之后的账单。
    [carried] 应付金额过小，无法单独收取，因此将计入您的下一张账单。
    [outside_stripe] 谢谢。我们已记录您在 Stripe 之外支付的 { $amount }。
   *[charged] 谢谢。我们已收到您支付的 { $amount }。
}

charge_receipt =
    .subject = 您的 { $brand } 收据
    .heading = 您的收据
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] 请完成您向 { $brand } 的付款
        [microdeposits] 请验证您用于 { $brand } 的银行账户
       *[unknown] 您向 { $brand } 的付款正在处理中
    }
    .heading = 我们正在等待您的款项到账
    .body =
        { $variant ->
            [instructions] 感谢您的订购。{ payment-step }
            [microdeposits] 感谢您的订购。{ payment-step }
           *[unknown] 感谢您的订购。您的 { $amount } 款项尚未到账，这对于您所选的付款方式属于正常情况，可能需要几个工作日。
                如果您收到了付款说明或缴款单，请按照其中的指引完成付款。
        }

payment-step = { $variant ->
    [bank] 您的银行需要您确认一笔 { $amount } 的付款，确认后才能完成支付。此操作只需片刻。
    [instructions] { $dated ->
        [yes] 请按照下方链接中的说明支付 { $amount }。该付款说明将于{ $date }失效。
       *[no] 请按照下方链接中的说明支付 { $amount }。
    }
    [microdeposits] 您的银行账户须先通过验证，我们才能收取 { $amount }。当小额测试入账显示在您的对账单上时，请通过下方链接填写该笔入账的信息。
   *[unknown] 您的 { $amount } 付款还需要您再进行一步操作才能完成。
}

checkout_failed =
    .subject = 您向 { $brand } 的付款未成功
    .heading = 您的付款未成功
    .body =
        您的 { $amount } 付款未能完成，因此订单尚未支付。
        如需继续购买，请重新下单，也可以尝试其他付款方式。

charge_failed =
    .subject = 您向 { $brand } 的付款未成功
    .heading = 您的付款未成功
    .body = 您的 { $amount } 付款未能完成。请核对您的信息，或使用其他付款方式。

payment_failed =
    .subject = { $variant ->
        [later] 请您处理：您的 { $brand } 账单仍未支付
       *[first] 您向 { $brand } 的付款未成功
    }
    .heading = { $variant ->
        [later] 您的账单仍未支付
       *[first] 您的付款未成功
    }
    .body =
        { $variant ->
            [later] 我们仍未能收取您的 { $amount } 款项。请尽快更新付款方式或支付账单。如遇到困难，请告诉我们，我们会为您提供帮助。
            [void] 您的首笔付款（{ $amount }）未能完成。请核对您的付款信息，或添加其他付款方式。
            [final] 我们未能收取您订阅的最后一张账单的 { $amount } 款项。请通过下方链接支付。
           *[first] 我们未能收取您的 { $amount } 款项。这种情况偶有发生，通常很快就能解决：请检查您的付款方式信息是否为最新。
        }
        { $dated ->
            [yes] 我们将于{ $date }再次尝试扣款。
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] 请确认您向 { $brand } 的付款
       *[unknown] 请完成您向 { $brand } 的付款
    }
    .heading = { $variant ->
        [bank] 请确认您的付款
       *[unknown] 请完成您的付款
    }
    .body = { payment-step }

retry_reminder =
    .subject = 我们将于{ $date }再次尝试收取您的 { $brand } 款项
    .heading = 我们即将再次尝试扣款
    .body = 我们将于{ $date }再次尝试收取 { $amount }。如果您的付款信息有变，请在此之前更新。

invoice_issued =
    .subject = { $number ->
        [none] 您的 { $brand } 账单
       *[other] 您的 { $brand } 账单（{ $number }）
    }
    .heading = 您的账单
    .body = { $dated ->
        [yes] 您的账单已生成，金额为 { $amount }。请最迟于{ $date }付款。
       *[no] 您的账单已生成，金额为 { $amount }。
    }

invoice_overdue =
    .subject = 您的 { $brand } 账单已逾期
    .heading = 您的账单已逾期
    .body =
        您的账单已于{ $date }到期，目前仍有 { $amount } 未支付。
        如果您已在最近几天付款，我们在此致谢，请忽略本邮件。

trial_started =
    .subject = 您的 { $brand } 试用已开始
    .heading = 您的试用已开始
    .body =
        欢迎使用 { $brand }。您的试用期至{ $date }结束。
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] 您的 { $brand } 订阅将于{ $date }恢复计费
       *[other] 您的 { $brand } 试用将于{ $date }结束
    }
    .heading = { $variant ->
        [resume] 您的订阅即将恢复计费
       *[other] 您的试用即将结束
    }
    .body =
        { $variant ->
            [resume] 您的订阅将于{ $date }恢复计费。您可以在该日期之前更改或取消订阅。
           *[other] 您的试用将于{ $date }结束。
                { after-trial }
        }

after-trial = { $variant ->
    [charge] 您已保存付款方式，因此试用结束后，订阅将继续，我们会通过该付款方式扣款。如果您在该日期之前取消，则无需支付任何费用。
    [invoice] 试用结束后，您的订阅将继续，我们会向您发送账单。如果您在该日期之前取消，则无需支付任何费用。
    [cancel] 您尚未保存付款方式。如未添加，您的订阅将随试用一同结束。
    [pause] 您尚未保存付款方式。如未添加，您的订阅将在试用结束时暂停。
    [owe] 您尚未保存付款方式。您的订阅将继续，并产生应付账单，因此请添加付款方式，或在该日期之前取消订阅。
    [cancelled] 您的订阅已设为随试用一同结束，因此您无需支付任何费用。
    [free] 试用结束后，您的订阅将继续，该日期当天没有应付款项。
   *[unknown] 如需在此之后继续订阅，您需要有已保存的付款方式。如果您在该日期之前取消，则无需支付任何费用。
}

workspace_activated =
    .subject = 您的 { $brand } 工作区已就绪
    .heading = 您的工作区已就绪
    .body = 我们已收到您的付款，您的 { $brand } 工作区已设置完毕，现在即可开始使用。

portal_link =
    .subject = 用于管理您的 { $brand } 订阅的链接
    .heading = 管理您的订阅
    .body =
        这是您请求的链接。该链接在 15 分钟内有效，可打开您的账单账户，请勿转发此邮件。
        如果这不是您本人的请求，则无需任何操作。

subscription_started =
    .subject = 您的 { $brand } 订阅已生效
    .heading = 您的订阅已生效
    .body = { $dated ->
        [yes] 感谢您订阅 { $brand }。您的订阅将于{ $date }续订。
       *[no] 感谢您订阅 { $brand }。
    }

renewal_reminder =
    .subject = 您的 { $brand } 订阅将于{ $date }续订
    .heading = 您的订阅即将续订
    .body =
        { $certainty ->
            [estimated] 您的订阅将于{ $date }续订，预计金额为 { $amount }。
            [unknown] 您的订阅将于{ $date }续订。
           *[exact] 您的订阅将于{ $date }续订，金额为 { $amount }。
        }
        { $variant ->
            [charge] 如需保留订阅，您无需进行任何操作。您可以在该日期之前更改或取消订阅。
            [invoice] 我们会向您发送待支付的账单。您可以在该日期之前更改或取消订阅。
            [owe] 您尚未保存付款方式。请在该日期之前添加付款方式，或取消订阅。
           *[unknown] 您可以在该日期之前更改或取消订阅。
        }

plan_changed =
    .subject = 您的 { $brand } 套餐已变更
    .heading = 您的套餐已变更
    .body = 您的订阅已更新。如果此变更不在您的预期之内，请与我们联系。

plan_change_scheduled =
    .subject = 您的 { $brand } 套餐将于{ $date }变更
    .heading = 您的套餐变更已安排
    .body = 您的套餐将于{ $date }变更。在此之前，您的当前套餐继续有效。如果此变更不在您的预期之内，请与我们联系。

cancellation_scheduled =
    .subject = 您的 { $brand } 订阅将于{ $date }结束
    .heading = { $variant ->
        [fixed_term] 您的订阅设有结束日期
        [owing] 您的订阅设有结束日期
       *[requested] 您的取消申请已确认
    }
    .body = { $variant ->
        [fixed_term] 您的订阅持续至{ $date }，此后不会续订。
        [owing] 您的订阅将于{ $date }结束。
       *[requested] 您的订阅将于{ $date }结束。在此之前您可以继续使用，也可以在该日期之前随时撤销取消申请。
    }

cancellation_reversed =
    .subject = 您的 { $brand } 订阅将继续
    .heading = 您的订阅将继续
    .body = { $dated ->
        [yes] 您的订阅原定的结束安排已撤销。下次续订日期为{ $date }。
       *[no] 您的订阅原定的结束安排已撤销。
    }

access_ending =
    .subject = 您的 { $brand } 订阅将于{ $date }结束
    .heading = 您的订阅即将结束
    .body = { $variant ->
        [requested] 按照此前的安排，您的订阅将于{ $date }结束。如果您希望保留订阅，仍可在该日期之前办理。
       *[other] 按照此前的安排，您的订阅将于{ $date }结束。
    }

subscription_unpaid =
    .subject = 您的 { $brand } 订阅尚未付款
    .heading = 您的订阅尚未付款
    .body = 我们未能收取您的款项，且不会再自动尝试扣款。为使订阅恢复正常，请更新付款方式并支付未结款项。

subscription_paused =
    .subject = 您的 { $brand } 订阅已暂停
    .heading = 您的订阅已暂停
    .body = { $variant ->
        [payment] 由于没有可用的付款方式，您的订阅已暂停。请添加付款方式，以便恢复订阅。
       *[paused] 您的订阅已暂停，在恢复之前不会续订。
    }

subscription_resumed =
    .subject = 您的 { $brand } 订阅已恢复
    .heading = 您的订阅已恢复
    .body = 您的订阅已重新生效。欢迎回来。

subscription_ended =
    .subject = 您的 { $brand } 订阅已结束
    .heading = 您的订阅已结束
    .body = { $variant ->
        [unpaid] 由于我们未能收取您的款项，您的订阅已结束。欢迎您随时重新订阅。
        [unpaid_covered] 由于我们未能收取相应款项，您的其中一项订阅已结束。您在我们这里仍有另一项订阅。
        [covered] 您的其中一项订阅已结束。您在我们这里仍有另一项订阅。
       *[ended] 您的订阅已结束，不会再续订。感谢您一直以来的支持，欢迎您随时回来。
    }

refund_issued =
    .subject = 您的 { $brand } 退款
    .heading = 您的退款正在处理中
    .body = 我们已向您使用的付款方式发起 { $amount } 的退款。退款通常会在 5 至 10 个工作日内显示在您的对账单上。

refund_failed =
    .subject = { $variant ->
        [cancelled] 您的 { $brand } 退款已取消
       *[failed] 您的 { $brand } 退款未成功
    }
    .heading = { $variant ->
        [cancelled] 您的退款已取消
       *[failed] 您的退款未成功
    }
    .body = { $variant ->
        [cancelled] 我们此前通知过您一笔 { $amount } 的退款，但该退款现已取消，不会到账。如果这不在您的预期之内，请与我们联系。
       *[failed] 我们此前通知过您一笔 { $amount } 的退款，但该款项未能退至您的付款方式。对此我们深表歉意。请与我们联系，以便我们通过其他方式退还款项。
    }

credit_note_issued =
    .subject = 您的 { $brand } 贷项通知单
    .heading = 您的贷项通知单
    .body = 我们已为您开具金额为 { $amount } 的贷项通知单。

card_expiring =
    .subject = 您的银行卡将在 { $brand } 下次续订前到期
    .heading = 请更新您的银行卡
    .body = 您的订阅将于{ $date }续订，而您的银行卡（{ $card }）将在此之前到期。请更新付款方式，以便顺利续订。

payment_method_updated =
    .subject = 您的 { $brand } 付款方式已变更
    .heading = 您的付款方式已变更
    .body = 您的默认付款方式已更新。如果这不是您本人的操作，请与我们联系。

remark-unpaid = 您的此项订阅仍有 { $amount } 未支付。
remark-paused = 您的订阅已暂停计费。
remark-paused-until = 您的订阅已暂停计费，直至{ $date }。
remark-plan-changed = 您的套餐已变更，详情见下方。
remark-ends = 您的订阅将于{ $date }结束。
remark-ended = 您的订阅已结束，不会再续订。
remark-cancel = 如需取消订阅，请使用下方链接。

greeting = 您好：
greeting-named = { $name }，您好：
sms-stop = 回复 STOP 退订。
help = 如有疑问，我们很乐意为您提供帮助。
help-link = 联系我们
footer = 这是一封与您的 { $brand } 账单相关的服务邮件。
test-banner = 这是一次测试，未发生任何真实的资金往来。
test-prefix = [测试]

action-billing = 管理账单
action-cancel = 取消订阅
action-confirm = 确认付款
action-credit-note = 下载贷项通知单（PDF）
action-instructions = 查看付款说明
action-invoice = 查看账单
action-pay = 支付此账单
action-payment-method = 更新付款方式
action-pdf = 下载账单（PDF）
action-receipt = 查看收据
action-request-link = 通过邮件发送链接
action-subscription = 管理订阅
action-verify = 验证银行账户

label-amount = 金额
label-amount-due = 应付金额
label-billed-to = 账单抬头
label-credit-note = 贷项通知单
label-current-plan = 当前套餐
label-date-paid = 付款日期
label-invoice = 账单
label-new-plan = 新套餐
label-next-invoice = 下一张账单
label-next-payment = 下次付款
label-payment-method = 付款方式
label-plan = 套餐
label-presentment = 以您的货币计
label-previous-plan = 原套餐
label-reason = 原因
label-tax-id = 税号
label-separator = {"："}

decline = { $reason ->
    [funds] 余额不足或已达到限额
    [expired] 银行卡已过期
    [details] 银行卡信息需要核对
    [authentication] 您的银行需要您确认这笔付款
    [unsupported] 此卡无法用于这笔付款
   *[temporary] 银行暂时出现问题
}

card = 银行卡
bank-account = 银行账户
bank-transfer = 银行转账

interval = { $unit ->
    [day] { $count ->
        [1] 每天
       *[other] 每 { $count } 天
    }
    [week] { $count ->
        [1] 每周
       *[other] 每 { $count } 周
    }
    [year] { $count ->
        [1] 每年
       *[other] 每 { $count } 年
    }
   *[month] { $count ->
        [1] 每月
       *[other] 每 { $count } 个月
    }
}
plan-price = { $interval } { $price }
plan-metered = 按用量每单位 { $price }，{ $interval }结算一次
plan-pack = 每 { $size } 个单位 { $price }，{ $interval }结算一次
plan-unpriced = { $interval }结算一次
plan-quantity = 数量：{ $quantity }
plan-note = 套餐价格未计折扣和税费。
plan-note-tax-included = 套餐价格已含税，未计折扣。
plan-note-discounts = 套餐价格未计折扣。

next-charge = { $certainty ->
    [estimated] { $date }，{ $amount }（预计金额）
    [unknown] { $date }
   *[exact] { $date }，{ $amount }
}

line-unnamed = 购买项目
line-period = { $start }至{ $end }
line-quantity = 数量：{ $quantity }
more-lines = 此处未列出全部项目，合计金额已包含所有项目。
reverse-charge = 反向征税：增值税由接收方申报缴纳。
total-subtotal = 小计
total-discount = 折扣
total-billing-credits = 预付额度
total-shipping = 运费
total-tax = 税费
total-tax-rate = { $name }（{ $percent }%）
total-tax-included = { $tax }，已含
total-total = 合计
total-credit-notes = 贷项通知单
total-credit = 余额抵扣
total-previous-balance = 上期结转
total-carried = 结转至下一张账单
total-to-balance = 已计入您的账户余额
total-paid = 已付金额

page-open = 即将前往 Stripe，{ $brand } 的付款由其处理。
page-request-link = 为保护您的账户，{ $brand } 将向收到此邮件的地址发送一个链接。
page-link-sent-heading = 请查看您的收件箱
page-link-sent = 我们正在向收到该邮件的地址发送链接，链接在 15 分钟内有效。如果您刚刚已请求过，请使用那个链接。
page-paid-heading = 此账单已支付
page-paid = 谢谢，您无需再进行任何操作。
page-closed-heading = 无需付款
page-closed = 此账单已不再需要支付。
page-expired-heading = 此链接已失效
page-expired = 请使用我们最新一封邮件中的链接、登录您的账户，或联系我们获取新链接。
page-unavailable-heading = 请重试
page-unavailable = 暂时无法打开此页面，请几分钟后再试。
