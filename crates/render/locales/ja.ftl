# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] { $brand }の領収書
       *[other] { $brand }の領収書（{ $number }）
    }
    .heading = 領収書
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] { $brand }の請求書の精算が完了しました
       *[charged] { $brand }の請求書のお支払いが完了しました
    }
    .heading = { $variant ->
        [credit_note] 請求書の精算が完了しました
       *[charged] 請求書のお支払いが完了しました
    }
    .body =
        { settled }
        この請求書について先にお送りしたご案内は、ご放念ください。領収書は以下のとおりです。

settled = { $variant ->
    [credit] この請求書の全額にクレジット残高を充当しましたので、お支払いは不要です。
    [credit_note] この請求書には減額処理を行いましたので、お支払いは不要です。
    [to_balance] クレジット残高に{ $amount }を追加いたしました。次回以降の請求書に充当されます。
    [carried] ご請求額が少額で単独では決済できないため、次回の請求書に合算いたします。
    [outside_stripe] ありがとうございます。Stripe以外でお支払いいただいた{ $amount }を記録いたしました。
   *[charged] ありがとうございます。{ $amount }のお支払いを受領いたしました。
}

charge_receipt =
    .subject = { $brand }の領収書
    .heading = 領収書
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] { $brand }へのお支払い手続きの完了をお願いします
        [microdeposits] { $brand }でご利用の銀行口座の認証をお願いします
       *[unknown] { $brand }へのお支払いは手続き中です
    }
    .heading = ご入金をお待ちしております
    .body =
        { $variant ->
            [instructions] ご注文ありがとうございます。{ payment-step }
            [microdeposits] ご注文ありがとうございます。{ payment-step }
           *[unknown] ご注文ありがとうございます。{ $amount }のご入金はまだ確認できておりませんが、お選びのお支払い方法では通常のことです。数営業日かかる場合がございます。
                お支払い手順のご案内や払込票をお受け取りの場合は、その内容に沿ってお支払いをお済ませください。
        }

payment-step = { $variant ->
    [bank] { $amount }のお支払いを完了するために、ご利用の金融機関がお客様による承認を求めています。お手続きはすぐに終わります。
    [instructions] { $dated ->
        [yes] 下記リンク先の手順に沿って、{ $amount }をお支払いください。お支払い手順の有効期限は{ $date }です。
       *[no] 下記リンク先の手順に沿って、{ $amount }をお支払いください。
    }
    [microdeposits] { $amount }を決済する前に、銀行口座の認証が必要です。少額のテスト入金がご利用明細に反映されましたら、下記のリンクからその内容をご入力ください。
   *[unknown] { $amount }のお支払いを完了するには、お客様によるお手続きがあと1つ必要です。
}

checkout_failed =
    .subject = { $brand }へのお支払いが完了しませんでした
    .heading = お支払いが完了しませんでした
    .body =
        { $amount }のお支払いを完了できなかったため、ご注文の代金は未払いとなっております。
        ご購入を希望される場合は、別のお支払い方法もご検討のうえ、改めてご注文ください。

charge_failed =
    .subject = { $brand }へのお支払いが完了しませんでした
    .heading = お支払いが完了しませんでした
    .body = { $amount }のお支払いを完了できませんでした。ご入力内容をご確認いただくか、別のお支払い方法をご利用ください。

payment_failed =
    .subject = { $variant ->
        [later] ご対応のお願い：{ $brand }の請求書のお支払いがまだ完了していません
       *[first] { $brand }へのお支払いが完了しませんでした
    }
    .heading = { $variant ->
        [later] 請求書のお支払いがまだ完了していません
       *[first] お支払いが完了しませんでした
    }
    .body =
        { $variant ->
            [later] { $amount }のお支払いについて、現在も決済ができておりません。お早めにお支払い方法を更新いただくか、請求書のお支払いをお願いいたします。お困りのことがございましたら、お手伝いいたしますのでお知らせください。
            [void] 初回のお支払い（{ $amount }）を完了できませんでした。お支払い情報をご確認いただくか、別のお支払い方法を追加してください。
            [final] サブスクリプションの最終請求分の{ $amount }を決済できませんでした。下記のリンクからお支払いをお願いいたします。
           *[first] { $amount }のお支払いを決済できませんでした。これは時折起こることで、多くの場合はすぐに解決できます。お支払い方法の情報が最新かどうかご確認ください。
        }
        { $dated ->
            [yes] { $date }に再度決済を試みます。
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] { $brand }へのお支払いの承認をお願いします
       *[unknown] { $brand }へのお支払い手続きの完了をお願いします
    }
    .heading = { $variant ->
        [bank] お支払いの承認をお願いします
       *[unknown] お支払い手続きの完了をお願いします
    }
    .body = { payment-step }

retry_reminder =
    .subject = { $brand }へのお支払いについて、{ $date }に再度決済を試みます
    .heading = 近日中に再度決済を試みます
    .body = { $date }に、{ $amount }の決済を再度試みます。お支払い情報に変更がある場合は、それまでに更新をお願いいたします。

invoice_issued =
    .subject = { $number ->
        [none] { $brand }の請求書
       *[other] { $brand }の請求書（{ $number }）
    }
    .heading = 請求書
    .body = { $dated ->
        [yes] { $amount }の請求書を発行いたしました。{ $date }までにお支払いをお願いいたします。
       *[no] { $amount }の請求書を発行いたしました。
    }

invoice_overdue =
    .subject = { $brand }の請求書のお支払い期限が過ぎています
    .heading = 請求書のお支払い期限が過ぎています
    .body =
        請求書のお支払い期限は{ $date }でしたが、{ $amount }が未払いとなっております。
        ここ数日の間にお支払いいただいている場合は、お礼申し上げます。行き違いですので、本メールはご放念ください。

trial_started =
    .subject = { $brand }のお試し期間が始まりました
    .heading = お試し期間が始まりました
    .body =
        { $brand }へようこそ。お試し期間は{ $date }までです。
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] { $brand }のご請求は{ $date }に再開されます
       *[other] { $brand }のお試し期間は{ $date }に終了します
    }
    .heading = { $variant ->
        [resume] ご請求がまもなく再開されます
       *[other] お試し期間がまもなく終了します
    }
    .body =
        { $variant ->
            [resume] サブスクリプションのご請求は{ $date }に再開されます。再開日より前であれば、サブスクリプションの変更や解約が可能です。
           *[other] お試し期間は{ $date }に終了します。
                { after-trial }
        }

after-trial = { $variant ->
    [charge] お支払い方法をご登録済みのため、お試し期間の終了後はサブスクリプションが継続され、そのお支払い方法で決済いたします。終了日より前に解約された場合、料金はかかりません。
    [invoice] お試し期間の終了後はサブスクリプションが継続され、請求書をお送りします。終了日より前に解約された場合、料金はかかりません。
    [cancel] お支払い方法が登録されていません。ご登録がない場合、サブスクリプションはお試し期間とともに終了します。
    [pause] お支払い方法が登録されていません。ご登録がない場合、サブスクリプションはお試し期間の終了時に一時停止されます。
    [owe] お支払い方法が登録されていません。サブスクリプションは継続され、ご請求が発生しますので、お支払い方法をご登録いただくか、終了日より前にご解約ください。
    [cancelled] サブスクリプションはお試し期間とともに終了する予定のため、料金はかかりません。
    [free] お試し期間の終了後もサブスクリプションは継続され、終了日当日のお支払いはございません。
   *[unknown] その後もご利用を継続するには、お支払い方法が登録されている必要があります。終了日より前に解約された場合、料金はかかりません。
}

workspace_activated =
    .subject = { $brand }のワークスペースの準備が整いました
    .heading = ワークスペースの準備が整いました
    .body = お支払いを確認し、{ $brand }のワークスペースの設定が完了しました。すぐにご利用いただけます。

portal_link =
    .subject = { $brand }のサブスクリプション管理用リンク
    .heading = サブスクリプションの管理
    .body =
        ご依頼のリンクをお送りします。このリンクは15分間有効で、お客様の請求アカウントを開きます。このメールは転送しないでください。
        お心当たりがない場合、お手続きは不要です。

subscription_started =
    .subject = { $brand }のサブスクリプションが有効になりました
    .heading = サブスクリプションが有効になりました
    .body = { $dated ->
        [yes] { $brand }にお申し込みいただき、ありがとうございます。サブスクリプションは{ $date }に更新されます。
       *[no] { $brand }にお申し込みいただき、ありがとうございます。
    }

renewal_reminder =
    .subject = { $brand }のサブスクリプションは{ $date }に更新されます
    .heading = サブスクリプションがまもなく更新されます
    .body =
        { $certainty ->
            [estimated] サブスクリプションは{ $date }に更新されます。料金は{ $amount }の見込みです。
            [unknown] サブスクリプションは{ $date }に更新されます。
           *[exact] サブスクリプションは{ $date }に更新されます。料金は{ $amount }です。
        }
        { $variant ->
            [charge] 継続される場合、お手続きは不要です。更新日より前であれば、変更や解約が可能です。
            [invoice] お支払いいただく請求書をお送りします。更新日より前であれば、サブスクリプションの変更や解約が可能です。
            [owe] お支払い方法が登録されていません。更新日より前にご登録いただくか、サブスクリプションをご解約ください。
           *[unknown] 更新日より前であれば、変更や解約が可能です。
        }

plan_changed =
    .subject = { $brand }のプランが変更されました
    .heading = プランが変更されました
    .body = サブスクリプションの内容が変更されました。お心当たりがない場合は、お問い合わせください。

plan_change_scheduled =
    .subject = { $brand }のプランは{ $date }に変更されます
    .heading = プランの変更が予定されています
    .body = プランは{ $date }に変更されます。それまでは現在のプランが継続されます。お心当たりがない場合は、お問い合わせください。

cancellation_scheduled =
    .subject = { $brand }のサブスクリプションは{ $date }に終了します
    .heading = { $variant ->
        [fixed_term] サブスクリプションには終了日が設定されています
        [owing] サブスクリプションには終了日が設定されています
       *[requested] 解約を承りました
    }
    .body = { $variant ->
        [fixed_term] サブスクリプションは{ $date }まで継続し、その後は更新されません。
        [owing] サブスクリプションは{ $date }に終了します。
       *[requested] サブスクリプションは{ $date }に終了します。それまでは引き続きご利用いただけます。また、終了日より前であれば、いつでも解約を取り消せます。
    }

cancellation_reversed =
    .subject = { $brand }のサブスクリプションは継続されます
    .heading = サブスクリプションは継続されます
    .body = { $dated ->
        [yes] サブスクリプションの終了予定は取り消されました。次回の更新日は{ $date }です。
       *[no] サブスクリプションの終了予定は取り消されました。
    }

access_ending =
    .subject = { $brand }のサブスクリプションは{ $date }に終了します
    .heading = サブスクリプションがまもなく終了します
    .body = { $variant ->
        [requested] 予定どおり、サブスクリプションは{ $date }に終了します。継続をご希望の場合は、終了日より前であればお手続きいただけます。
       *[other] 予定どおり、サブスクリプションは{ $date }に終了します。
    }

subscription_unpaid =
    .subject = { $brand }のサブスクリプション料金が未払いとなっています
    .heading = サブスクリプション料金が未払いとなっています
    .body = お支払いを決済できませんでした。今後、自動での再決済は行いません。未払いを解消するには、お支払い方法を更新のうえ、未払い分のお支払いをお願いいたします。

subscription_paused =
    .subject = { $brand }のサブスクリプションは一時停止中です
    .heading = サブスクリプションは一時停止中です
    .body = { $variant ->
        [payment] 有効なお支払い方法がないため、サブスクリプションを一時停止しております。再開できるよう、お支払い方法のご登録をお願いいたします。
       *[paused] サブスクリプションは一時停止中です。再開されるまで更新は行われません。
    }

subscription_resumed =
    .subject = { $brand }のサブスクリプションが再開されました
    .heading = サブスクリプションが再開されました
    .body = サブスクリプションが再び有効になりました。またご利用いただき、ありがとうございます。

subscription_ended =
    .subject = { $brand }のサブスクリプションが終了しました
    .heading = サブスクリプションが終了しました
    .body = { $variant ->
        [unpaid] お支払いを決済できなかったため、サブスクリプションは終了しました。いつでも改めてお申し込みいただけます。
        [unpaid_covered] お支払いを決済できなかったため、ご契約中のサブスクリプションのうち1件が終了しました。このほかにも、ご契約中のサブスクリプションがございます。
        [covered] ご契約中のサブスクリプションのうち1件が終了しました。このほかにも、ご契約中のサブスクリプションがございます。
       *[ended] サブスクリプションは終了し、今後は更新されません。これまでご利用いただき、ありがとうございました。またのご利用をいつでもお待ちしております。
    }

refund_issued =
    .subject = { $brand }からの返金のお知らせ
    .heading = 返金の手続きを行いました
    .body = ご利用のお支払い方法へ{ $amount }の返金手続きを行いました。通常、5～10営業日以内にご利用明細に反映されます。

refund_failed =
    .subject = { $variant ->
        [cancelled] { $brand }からの返金が取り消されました
       *[failed] { $brand }からの返金が完了しませんでした
    }
    .heading = { $variant ->
        [cancelled] 返金が取り消されました
       *[failed] 返金が完了しませんでした
    }
    .body = { $variant ->
        [cancelled] 先にご案内した{ $amount }の返金は、その後取り消されたため、お客様には入金されません。お心当たりがない場合は、お問い合わせください。
       *[failed] 先にご案内した{ $amount }の返金について、ご利用のお支払い方法へお戻しすることができませんでした。申し訳ございません。別の方法で返金できるよう、お手数ですがご連絡をお願いいたします。
    }

credit_note_issued =
    .subject = { $brand }のクレジットノート（請求減額通知書）
    .heading = クレジットノート（請求減額通知書）
    .body = { $amount }のクレジットノートを発行いたしました。

card_expiring =
    .subject = { $brand }の次回更新日より前にカードの有効期限が切れます
    .heading = カード情報の更新をお願いします
    .body = ご登録のカード（{ $card }）は、サブスクリプションの更新日である{ $date }より前に有効期限が切れます。更新時に決済できるよう、お支払い方法の更新をお願いいたします。

payment_method_updated =
    .subject = { $brand }のお支払い方法が変更されました
    .heading = お支払い方法が変更されました
    .body = 既定のお支払い方法が更新されました。この変更にお心当たりがない場合は、お問い合わせください。

remark-unpaid = このサブスクリプションについて、{ $amount }が未払いとなっております。
remark-paused = サブスクリプションのご請求は一時停止中です。
remark-paused-until = サブスクリプションのご請求は{ $date }まで一時停止中です。
remark-plan-changed = プランが下記のとおり変更されました。
remark-ends = サブスクリプションは{ $date }に終了します。
remark-ended = サブスクリプションは終了し、今後は更新されません。
remark-cancel = サブスクリプションの解約をご希望の場合は、下記のリンクをご利用ください。

greeting = お客様
greeting-named = { $name } 様
sms-stop = 配信停止はSTOPと返信してください。
help = ご不明な点がございましたら、お気軽にご相談ください。
help-link = お問い合わせ
footer = 本メールは、{ $brand }のご請求に関するお知らせです。
test-banner = これはテストです。実際のお金の移動は発生していません。
test-prefix = [テスト]

action-billing = 請求情報を管理
action-cancel = サブスクリプションを解約
action-confirm = 支払いを承認
action-credit-note = クレジットノートをダウンロード（PDF）
action-instructions = お支払い手順を表示
action-invoice = 請求書を表示
action-pay = この請求書の支払いに進む
action-payment-method = お支払い方法を更新
action-pdf = 請求書をダウンロード（PDF）
action-receipt = 領収書を表示
action-request-link = リンクをメールで受け取る
action-subscription = サブスクリプションを管理
action-verify = 銀行口座を認証

label-amount = 金額
label-amount-due = ご請求額
label-billed-to = ご請求先
label-credit-note = クレジットノート
label-current-plan = 現在のプラン
label-date-paid = お支払い日
label-invoice = 請求書
label-new-plan = 変更後のプラン
label-next-invoice = 次回の請求書
label-next-payment = 次回のお支払い
label-payment-method = お支払い方法
label-plan = プラン
label-presentment = お客様の通貨での金額
label-previous-plan = 変更前のプラン
label-reason = 理由
label-tax-id = 税務登録番号
label-separator = {"："}

decline = { $reason ->
    [funds] 残高が不足しているか、ご利用限度に達しています
    [expired] カードの有効期限が切れています
    [details] カード情報のご確認が必要です
    [authentication] ご利用の金融機関がお支払いの承認を求めています
    [unsupported] このカードは今回のお支払いにはご利用いただけません
   *[temporary] 金融機関で一時的な問題が発生しました
}

card = カード
bank-account = 銀行口座
bank-transfer = 銀行振込

interval = { $unit ->
    [day] { $count ->
        [1] 1日ごと
       *[other] { $count }日ごと
    }
    [week] { $count ->
        [1] 1週間ごと
       *[other] { $count }週間ごと
    }
    [year] { $count ->
        [1] 1年ごと
       *[other] { $count }年ごと
    }
   *[month] { $count ->
        [1] 1か月ごと
       *[other] { $count }か月ごと
    }
}
plan-price = { $price }（{ $interval }）
plan-metered = ご利用1単位あたり{ $price }、{ $interval }のご請求
plan-pack = { $size }単位あたり{ $price }、{ $interval }のご請求
plan-unpriced = { $interval }のご請求
plan-quantity = 数量：{ $quantity }
plan-note = プランの料金は割引および税の適用前の金額です。
plan-note-tax-included = プランの料金は税込みで、割引の適用前の金額です。
plan-note-discounts = プランの料金は割引の適用前の金額です。

next-charge = { $certainty ->
    [estimated] { $date }に{ $amount }（見込み額）
    [unknown] { $date }
   *[exact] { $date }に{ $amount }
}

line-unnamed = ご購入
line-period = { $start }～{ $end }
line-quantity = 数量：{ $quantity }
more-lines = 一部の項目は表示を省略しています。合計にはすべての項目が含まれます。
reverse-charge = リバースチャージ方式の対象：付加価値税は受領者が申告・納付します。
total-subtotal = 小計
total-discount = 割引
total-billing-credits = 前払いクレジット
total-shipping = 送料
total-tax = 税
total-tax-rate = { $name }（{ $percent }%）
total-tax-included = うち{ $tax }
total-total = 合計
total-credit-notes = クレジットノート
total-credit = クレジット残高の充当
total-previous-balance = 前回からの繰越額
total-carried = 次回の請求書への繰越額
total-to-balance = クレジット残高への追加額
total-paid = お支払い済み金額

page-open = { $brand } の決済を取り扱う Stripe のページへ進みます。
page-request-link = アカウント保護のため、{ $brand }よりこのメールを受信したアドレス宛てにリンクをお送りします。
page-link-sent-heading = 受信トレイをご確認ください
page-link-sent = メールを受信したアドレス宛てにリンクをお送りします。リンクは15分間有効です。直前にもご依頼いただいた場合は、そのリンクをご利用ください。
page-paid-heading = この請求書はお支払い済みです
page-paid = ありがとうございます。これ以上のお手続きは不要です。
page-closed-heading = お支払いは不要です
page-closed = この請求書は現在お支払いの対象ではありません。
page-expired-heading = このリンクはご利用いただけません
page-expired = 最新のメールに記載のリンクをご利用いただくか、アカウントにログインしてください。新しいリンクが必要な場合はお問い合わせください。
page-unavailable-heading = もう一度お試しください
page-unavailable = 現在このページを開くことができません。数分後にもう一度お試しください。
