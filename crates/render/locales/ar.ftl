# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] إيصالك من { $brand }
       *[other] إيصالك من { $brand } ({ $number })
    }
    .heading = إيصالك
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] تمت تسوية فاتورتك من { $brand }
       *[charged] تم سداد فاتورتك من { $brand }
    }
    .heading = { $variant ->
        [credit_note] تمت تسوية فاتورتك
       *[charged] تم سداد فاتورتك
    }
    .body =
        { settled }
        يمكنك تجاهل رسالتنا السابقة بشأن هذه الفاتورة. وفيما يلي إيصالك.

settled = { $variant ->
    [credit] غطّى رصيدك الدائن هذه الفاتورة بالكامل، فلا يلزم دفع أي مبلغ.
    [credit_note] أصدرنا إشعارًا دائنًا لهذه الفاتورة، فلا يلزم دفع أي مبلغ.
    [to_balance] أضفنا { $amount } إلى رصيدك الدائن. وسيُخصم هذا المبلغ من فواتيرك التالية.
    [carried] المبلغ المستحق أقل من أن يُحصَّل بمفرده، لذا سيُضاف إلى فاتورتك التالية.
    [outside_stripe] شكرًا لك. سجّلنا دفعتك البالغة { $amount }، التي سُدِّدت خارج Stripe.
   *[charged] شكرًا لك. استلمنا دفعتك البالغة { $amount }.
}

charge_receipt =
    .subject = إيصالك من { $brand }
    .heading = إيصالك
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] يُرجى إتمام دفعتك إلى { $brand }
        [microdeposits] يُرجى توثيق حسابك المصرفي لدى { $brand }
       *[unknown] دفعتك إلى { $brand } في طريقها إلينا
    }
    .heading = نحن بانتظار دفعتك
    .body =
        { $variant ->
            [instructions] شكرًا على طلبك. { payment-step }
            [microdeposits] شكرًا على طلبك. { payment-step }
           *[unknown] شكرًا على طلبك. لم تصلنا بعد دفعتك البالغة { $amount }، وهذا أمر معتاد مع طريقة الدفع المختارة. قد يستغرق ذلك بضعة أيام عمل.
                إذا وصلتك تعليمات للدفع أو قسيمة سداد، فيُرجى اتباع ما ورد فيها لإتمام الدفع.
        }

payment-step = { $variant ->
    [bank] يطلب مصرفك منك تأكيد دفعة بقيمة { $amount } حتى يمكن إتمامها. لن يستغرق ذلك سوى لحظات.
    [instructions] { $dated ->
        [yes] لدفع { $amount }، يُرجى اتباع التعليمات الواردة في الرابط أدناه. تنتهي صلاحيتها في { $date }.
       *[no] لدفع { $amount }، يُرجى اتباع التعليمات الواردة في الرابط أدناه.
    }
    [microdeposits] قبل أن نتمكن من تحصيل { $amount }، يلزم توثيق حسابك المصرفي. عند ظهور الإيداع التجريبي الصغير في كشف حسابك، يُرجى إدخال بياناته عبر الرابط أدناه.
   *[unknown] تتطلب دفعتك البالغة { $amount } خطوة أخرى منك حتى يمكن إتمامها.
}

checkout_failed =
    .subject = لم تكتمل دفعتك إلى { $brand }
    .heading = لم تكتمل دفعتك
    .body =
        تعذّر إتمام دفعتك البالغة { $amount }، ولذلك لم تُسدَّد قيمة طلبك.
        للمتابعة، يُرجى تقديم الطلب من جديد، ويمكن تجربة طريقة دفع أخرى.

charge_failed =
    .subject = لم تكتمل دفعتك إلى { $brand }
    .heading = لم تكتمل دفعتك
    .body = تعذّر إتمام دفعتك البالغة { $amount }. يُرجى التحقق من بياناتك أو استخدام طريقة دفع أخرى.

payment_failed =
    .subject = { $variant ->
        [later] إجراء مطلوب: فاتورتك من { $brand } لا تزال غير مسدّدة
       *[first] لم تكتمل دفعتك إلى { $brand }
    }
    .heading = { $variant ->
        [later] فاتورتك لا تزال غير مسدّدة
       *[first] لم تكتمل دفعتك
    }
    .body =
        { $variant ->
            [later] لم نتمكن حتى الآن من تحصيل دفعتك البالغة { $amount }. يُرجى تحديث طريقة الدفع أو سداد الفاتورة في أقرب وقت ممكن. وإذا كان هناك ما يحول دون ذلك، فيُرجى إبلاغنا وسنساعدك.
            [void] تعذّر إتمام دفعتك الأولى البالغة { $amount }. يُرجى التحقق من بيانات الدفع أو إضافة طريقة دفع أخرى.
            [final] لم نتمكن من تحصيل { $amount } عن الفاتورة الختامية لاشتراكك. يُرجى سدادها عبر الرابط أدناه.
           *[first] لم نتمكن من تحصيل دفعتك البالغة { $amount }. يحدث هذا أحيانًا، وعادةً ما يمكن حلّه بسرعة: يُرجى التأكد من أن طريقة الدفع محدَّثة.
        }
        { $dated ->
            [yes] سنعيد المحاولة في { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] يُرجى تأكيد دفعتك إلى { $brand }
       *[unknown] يُرجى إتمام دفعتك إلى { $brand }
    }
    .heading = { $variant ->
        [bank] يُرجى تأكيد دفعتك
       *[unknown] يُرجى إتمام دفعتك
    }
    .body = { payment-step }

retry_reminder =
    .subject = سنعيد محاولة تحصيل دفعتك إلى { $brand } في { $date }
    .heading = سنعيد محاولة تحصيل دفعتك قريبًا
    .body = سنعيد محاولة تحصيل { $amount } في { $date }. إذا تغيّرت بيانات الدفع، فيُرجى تحديثها قبل ذلك التاريخ.

invoice_issued =
    .subject = { $number ->
        [none] فاتورتك من { $brand }
       *[other] فاتورتك من { $brand } ({ $number })
    }
    .heading = فاتورتك
    .body = { $dated ->
        [yes] فاتورتك البالغة { $amount } جاهزة. يُرجى سدادها في موعد أقصاه { $date }.
       *[no] فاتورتك البالغة { $amount } جاهزة.
    }

invoice_overdue =
    .subject = تجاوزت فاتورتك من { $brand } موعد استحقاقها
    .heading = تجاوزت فاتورتك موعد استحقاقها
    .body =
        كان موعد استحقاق فاتورتك { $date }، ولا يزال مبلغ { $amount } غير مسدّد.
        إذا تم السداد خلال الأيام القليلة الماضية، فشكرًا لك، ويُرجى تجاهل هذه الرسالة.

trial_started =
    .subject = بدأت فترتك التجريبية لدى { $brand }
    .heading = بدأت فترتك التجريبية
    .body =
        مرحبًا بك في { $brand }. تستمر فترتك التجريبية حتى { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] تُستأنف فوترة اشتراكك لدى { $brand } في { $date }
       *[other] تنتهي فترتك التجريبية لدى { $brand } في { $date }
    }
    .heading = { $variant ->
        [resume] تُستأنف فوترة اشتراكك قريبًا
       *[other] تنتهي فترتك التجريبية قريبًا
    }
    .body =
        { $variant ->
            [resume] تُستأنف فوترة اشتراكك في { $date }. ويمكنك تعديله أو إلغاؤه قبل ذلك التاريخ.
           *[other] تنتهي فترتك التجريبية في { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] لديك طريقة دفع مسجّلة، لذا سيستمر اشتراكك بعد ذلك وسنحصّل المبلغ من خلالها. وفي حال الإلغاء قبل ذلك التاريخ، لن يلزمك دفع أي مبلغ.
    [invoice] سيستمر اشتراكك بعد ذلك، وسنرسل إليك فاتورة. وفي حال الإلغاء قبل ذلك التاريخ، لن يلزمك دفع أي مبلغ.
    [cancel] ليست لديك طريقة دفع مسجّلة. وما لم تتم إضافة طريقة دفع، فسينتهي اشتراكك بانتهاء الفترة التجريبية.
    [pause] ليست لديك طريقة دفع مسجّلة. وما لم تتم إضافة طريقة دفع، فسيتوقف اشتراكك مؤقتًا عند انتهاء الفترة التجريبية.
    [owe] ليست لديك طريقة دفع مسجّلة. سيستمر اشتراكك وستصدر فاتورة مستحقة السداد، لذا يُرجى إضافة طريقة دفع أو الإلغاء قبل ذلك التاريخ.
    [cancelled] من المقرر أن ينتهي اشتراكك بانتهاء الفترة التجريبية، لذا لن يلزمك دفع أي مبلغ.
    [free] سيستمر اشتراكك بعد ذلك، ولا يُستحق أي مبلغ في ذلك التاريخ.
   *[unknown] للاستمرار بعد ذلك، يلزم وجود طريقة دفع مسجّلة. وفي حال الإلغاء قبل ذلك التاريخ، لن يلزمك دفع أي مبلغ.
}

workspace_activated =
    .subject = مساحة عملك لدى { $brand } جاهزة
    .heading = مساحة عملك جاهزة
    .body = استلمنا دفعتك، وتم إعداد مساحة عملك لدى { $brand }. يمكنك البدء في استخدامها الآن.

portal_link =
    .subject = رابطك لإدارة اشتراكك لدى { $brand }
    .heading = إدارة اشتراكك
    .body =
        إليك الرابط الذي طلبته. يعمل لمدة 15 دقيقة ويفتح حساب الفوترة الخاص بك، لذا يُرجى عدم إعادة توجيه هذه الرسالة.
        إذا لم تطلبه، فلا يلزمك اتخاذ أي إجراء.

subscription_started =
    .subject = اشتراكك في { $brand } مفعَّل
    .heading = اشتراكك مفعَّل
    .body = { $dated ->
        [yes] شكرًا لاشتراكك في { $brand }. يتجدد اشتراكك في { $date }.
       *[no] شكرًا لاشتراكك في { $brand }.
    }

renewal_reminder =
    .subject = يتجدد اشتراكك لدى { $brand } في { $date }
    .heading = يتجدد اشتراكك قريبًا
    .body =
        { $certainty ->
            [estimated] يتجدد اشتراكك في { $date } بمبلغ تقديري قدره { $amount }.
            [unknown] يتجدد اشتراكك في { $date }.
           *[exact] يتجدد اشتراكك في { $date } بمبلغ { $amount }.
        }
        { $variant ->
            [charge] للاحتفاظ به، لا يلزم اتخاذ أي إجراء. ويمكنك تعديله أو إلغاؤه قبل ذلك التاريخ.
            [invoice] سنرسل إليك فاتورة لسدادها. ويمكنك تعديل اشتراكك أو إلغاؤه قبل ذلك التاريخ.
            [owe] ليست لديك طريقة دفع مسجّلة. يُرجى إضافة طريقة دفع قبل ذلك التاريخ، أو إلغاء اشتراكك.
           *[unknown] ويمكنك تعديله أو إلغاؤه قبل ذلك التاريخ.
        }

plan_changed =
    .subject = تغيّرت باقتك لدى { $brand }
    .heading = تغيّرت باقتك
    .body = تم تحديث اشتراكك. إذا لم يكن هذا التغيير متوقعًا، فيُرجى التواصل معنا.

plan_change_scheduled =
    .subject = ستتغيّر باقتك لدى { $brand } في { $date }
    .heading = تمت جدولة تغيير باقتك
    .body = ستتغيّر باقتك في { $date }. وحتى ذلك الحين، تستمر باقتك الحالية. إذا لم يكن هذا التغيير متوقعًا، فيُرجى التواصل معنا.

cancellation_scheduled =
    .subject = سينتهي اشتراكك لدى { $brand } في { $date }
    .heading = { $variant ->
        [fixed_term] لاشتراكك تاريخ انتهاء محدد
        [owing] لاشتراكك تاريخ انتهاء محدد
       *[requested] تم تأكيد إلغاء اشتراكك
    }
    .body = { $variant ->
        [fixed_term] يستمر اشتراكك حتى { $date }، ولن يتجدد بعد ذلك.
        [owing] سينتهي اشتراكك في { $date }.
       *[requested] سينتهي اشتراكك في { $date }. يمكنك مواصلة استخدامه حتى ذلك الحين، ويمكنك التراجع عن الإلغاء في أي وقت قبل ذلك التاريخ.
    }

cancellation_reversed =
    .subject = سيستمر اشتراكك في { $brand }
    .heading = سيستمر اشتراكك
    .body = { $dated ->
        [yes] لم يعد من المقرر إنهاء اشتراكك. موعد تجديده التالي هو { $date }.
       *[no] لم يعد من المقرر إنهاء اشتراكك.
    }

access_ending =
    .subject = ينتهي اشتراكك لدى { $brand } في { $date }
    .heading = ينتهي اشتراكك قريبًا
    .body = { $variant ->
        [requested] كما هو متفق عليه، ينتهي اشتراكك في { $date }. وفي حال الرغبة في الاحتفاظ به، لا يزال ذلك ممكنًا قبل هذا التاريخ.
       *[other] كما هو متفق عليه، ينتهي اشتراكك في { $date }.
    }

subscription_unpaid =
    .subject = اشتراكك في { $brand } غير مسدّد
    .heading = اشتراكك غير مسدّد
    .body = لم نتمكن من تحصيل دفعتك، ولن نعيد المحاولة تلقائيًا. لتسوية اشتراكك، يُرجى تحديث طريقة الدفع وسداد المبلغ المستحق.

subscription_paused =
    .subject = اشتراكك في { $brand } متوقف مؤقتًا
    .heading = اشتراكك متوقف مؤقتًا
    .body = { $variant ->
        [payment] اشتراكك متوقف مؤقتًا لعدم وجود طريقة دفع صالحة له لدينا. يُرجى إضافة طريقة دفع حتى يمكن استئنافه.
       *[paused] اشتراكك متوقف مؤقتًا، ولن يتجدد إلى أن يُستأنف.
    }

subscription_resumed =
    .subject = تم استئناف اشتراكك في { $brand }
    .heading = تم استئناف اشتراكك
    .body = اشتراكك مفعَّل من جديد. مرحبًا بعودتك.

subscription_ended =
    .subject = انتهى اشتراكك في { $brand }
    .heading = انتهى اشتراكك
    .body = { $variant ->
        [unpaid] انتهى اشتراكك لأننا لم نتمكن من تحصيل دفعتك. يمكنك الاشتراك من جديد في أي وقت.
        [unpaid_covered] انتهى أحد اشتراكاتك لأننا لم نتمكن من تحصيل دفعته. لا يزال لديك اشتراك آخر معنا.
        [covered] انتهى أحد اشتراكاتك. لا يزال لديك اشتراك آخر معنا.
       *[ended] انتهى اشتراكك ولن يتجدد. شكرًا لثقتك بنا، وتسعدنا عودتك في أي وقت.
    }

refund_issued =
    .subject = المبلغ المردود إليك من { $brand }
    .heading = المبلغ المردود في طريقه إليك
    .body = أجرينا عملية ردّ مبلغ { $amount } إلى طريقة الدفع المستخدمة. يظهر المبلغ عادةً في كشف حسابك خلال 5 إلى 10 أيام عمل.

refund_failed =
    .subject = { $variant ->
        [cancelled] أُلغي ردّ المبلغ إليك من { $brand }
       *[failed] لم يكتمل ردّ المبلغ إليك من { $brand }
    }
    .heading = { $variant ->
        [cancelled] أُلغي ردّ المبلغ إليك
       *[failed] لم يكتمل ردّ المبلغ إليك
    }
    .body = { $variant ->
        [cancelled] سبق أن أبلغناك بردّ مبلغ { $amount }، لكن عملية الردّ أُلغيت بعد ذلك ولن يصلك المبلغ. إذا لم يكن ذلك متوقعًا، فيُرجى التواصل معنا.
       *[failed] سبق أن أبلغناك بردّ مبلغ { $amount }، لكن تعذّر تحويله إلى طريقة الدفع الخاصة بك. نعتذر عن ذلك. يُرجى التواصل معنا حتى نتمكن من ردّ المبلغ بطريقة أخرى.
    }

credit_note_issued =
    .subject = إشعار دائن لك من { $brand }
    .heading = إشعارك الدائن
    .body = أصدرنا لك إشعارًا دائنًا بقيمة { $amount }.

card_expiring =
    .subject = تنتهي صلاحية بطاقتك قبل التجديد التالي لدى { $brand }
    .heading = يُرجى تحديث بطاقتك
    .body = تنتهي صلاحية بطاقتك ({ $card }) قبل تجديد اشتراكك في { $date }. يُرجى تحديث طريقة الدفع حتى يتم التجديد.

payment_method_updated =
    .subject = تغيّرت طريقة الدفع الخاصة بك لدى { $brand }
    .heading = تغيّرت طريقة الدفع الخاصة بك
    .body = تم تحديث طريقة الدفع الافتراضية الخاصة بك. إذا لم يصدر هذا التغيير عنك، فيُرجى التواصل معنا.

remark-unpaid = لا يزال مبلغ { $amount } مستحقًا عليك عن هذا الاشتراك.
remark-paused = فوترة اشتراكك متوقفة مؤقتًا.
remark-paused-until = فوترة اشتراكك متوقفة مؤقتًا حتى { $date }.
remark-plan-changed = تغيّرت باقتك كما هو موضّح أدناه.
remark-ends = ينتهي اشتراكك في { $date }.
remark-ended = انتهى اشتراكك ولن يتجدد.
remark-cancel = في حال الرغبة في إلغاء اشتراكك، يُرجى استخدام الرابط أدناه.

greeting = مرحبًا،
greeting-named = مرحبًا { $name }،
sms-stop = لإلغاء الاشتراك في الرسائل، أرسل STOP.
help = هل لديك أسئلة؟ تسعدنا مساعدتك.
help-link = التواصل معنا
footer = هذه رسالة خدمية بشأن فواتيرك لدى { $brand }.
test-banner = هذا اختبار. لم تُحوَّل أي أموال حقيقية.
test-prefix = [اختبار]

action-billing = إدارة الفوترة
action-cancel = إلغاء الاشتراك
action-confirm = تأكيد الدفع
action-credit-note = تنزيل الإشعار الدائن (PDF)
action-instructions = عرض تعليمات الدفع
action-invoice = عرض الفاتورة
action-pay = سداد هذه الفاتورة
action-payment-method = تحديث طريقة الدفع
action-pdf = تنزيل الفاتورة (PDF)
action-receipt = عرض الإيصال
action-request-link = أرسلوا لي رابطًا
action-subscription = إدارة الاشتراك
action-verify = توثيق الحساب المصرفي

label-amount = المبلغ
label-amount-due = المبلغ المستحق
label-billed-to = الفاتورة باسم
label-credit-note = إشعار دائن
label-current-plan = الباقة الحالية
label-date-paid = تاريخ الدفع
label-invoice = الفاتورة
label-new-plan = الباقة الجديدة
label-next-invoice = الفاتورة التالية
label-next-payment = الدفعة التالية
label-payment-method = طريقة الدفع
label-plan = الباقة
label-presentment = بعملتك
label-previous-plan = الباقة السابقة
label-reason = السبب
label-tax-id = الرقم الضريبي
label-separator = {": "}

decline = { $reason ->
    [funds] الرصيد غير كافٍ، أو تم بلوغ الحد المسموح به
    [expired] انتهت صلاحية البطاقة
    [details] يلزم التحقق من بيانات البطاقة
    [authentication] يطلب مصرفك منك تأكيد الدفعة
    [unsupported] لا يمكن استخدام هذه البطاقة لهذه الدفعة
   *[temporary] مشكلة مؤقتة لدى المصرف
}

card = بطاقة
bank-account = حساب مصرفي
bank-transfer = تحويل مصرفي

interval = { $unit ->
    [day] { $count ->
        [1] يوميًا
        [2] كل يومين
        [few] كل { $count } أيام
        [many] كل { $count } يومًا
       *[other] كل { $count } يوم
    }
    [week] { $count ->
        [1] أسبوعيًا
        [2] كل أسبوعين
        [few] كل { $count } أسابيع
        [many] كل { $count } أسبوعًا
       *[other] كل { $count } أسبوع
    }
    [year] { $count ->
        [1] سنويًا
        [2] كل سنتين
        [few] كل { $count } سنوات
       *[other] كل { $count } سنة
    }
   *[month] { $count ->
        [1] شهريًا
        [2] كل شهرين
        [few] كل { $count } أشهر
        [many] كل { $count } شهرًا
       *[other] كل { $count } شهر
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } لكل وحدة مستخدمة، وتصدر الفاتورة { $interval }
plan-pack = { $price } لكل { $size } من الوحدات، وتصدر الفاتورة { $interval }
plan-unpriced = تصدر الفاتورة { $interval }
plan-quantity = الكمية: { $quantity }
plan-note = أسعار الباقات قبل احتساب الخصومات والضريبة.
plan-note-tax-included = أسعار الباقات شاملة الضريبة، وقبل احتساب الخصومات.
plan-note-discounts = أسعار الباقات قبل احتساب الخصومات.

next-charge = { $certainty ->
    [estimated] { $amount } (مبلغ تقديري) في { $date }
    [unknown] { $date }
   *[exact] { $amount } في { $date }
}

line-unnamed = عملية شراء
line-period = { $start } – { $end }
line-quantity = الكمية: { $quantity }
more-lines = لا تظهر هنا جميع البنود، لكن المبالغ الإجمالية تشملها كلها.
reverse-charge = آلية الاحتساب العكسي: يتولى المتلقي احتساب ضريبة القيمة المضافة.
total-subtotal = المجموع الفرعي
total-discount = الخصم
total-billing-credits = أرصدة الاستخدام
total-shipping = الشحن
total-tax = الضريبة
total-tax-rate = { $name } ({ $percent }٪)
total-tax-included = { $tax }، ضمن السعر
total-total = الإجمالي
total-credit-notes = الإشعارات الدائنة
total-credit = الرصيد الدائن المستخدم
total-previous-balance = الرصيد السابق
total-carried = المرحَّل إلى الفاتورة التالية
total-to-balance = المضاف إلى رصيدك الدائن
total-paid = المبلغ المدفوع

page-open = يُرجى المتابعة إلى Stripe، الجهة التي تعالج مدفوعات { $brand }.
page-request-link = لحماية حسابك، سيصلك رابط من { $brand } على العنوان الذي استلم هذه الرسالة.
page-link-sent-heading = تحقق من بريدك الوارد
page-link-sent = نرسل الآن رابطًا إلى العنوان الذي استلم الرسالة. يعمل لمدة 15 دقيقة. إذا طلبت رابطًا قبل قليل، فيُرجى استخدامه.
page-paid-heading = هذه الفاتورة مدفوعة بالفعل
page-paid = شكرًا لك. لا يلزم أي إجراء آخر.
page-closed-heading = لا يوجد مبلغ مستحق
page-closed = لم تعد هذه الفاتورة مستحقة الدفع.
page-expired-heading = لم يعد هذا الرابط صالحًا
page-expired = يُرجى استخدام الرابط الوارد في أحدث رسائلنا، أو تسجيل الدخول إلى حسابك، أو التواصل معنا للحصول على رابط جديد.
page-unavailable-heading = يُرجى المحاولة مرة أخرى
page-unavailable = يتعذر فتح هذه الصفحة الآن. يُرجى المحاولة مرة أخرى بعد بضع دقائق.
